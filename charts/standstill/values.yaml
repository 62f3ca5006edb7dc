# Each template's first line says which of its words it answers to.
fault: none
replicas: 1
edition: 2
