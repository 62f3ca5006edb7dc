apiVersion: v2
name: one-deployment
version: 1.0.0
description: No fault. The least that runs a pod.
