fault: one-per-node
replicas: 3
edition: 1
