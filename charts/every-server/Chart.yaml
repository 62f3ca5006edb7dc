apiVersion: v2
name: every-server
version: 1.0.0
description: Converges only if every server of the cluster works. An ApplicationSet makes a child with a Deployment.
