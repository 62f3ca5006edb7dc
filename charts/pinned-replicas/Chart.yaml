apiVersion: v2
name: pinned-replicas
version: 1.0.0
description: A Deployment whose replicas its autoscaler will not accept.
