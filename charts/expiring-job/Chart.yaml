apiVersion: v2
name: expiring-job
version: 1.0.0
description: A Job that Kubernetes deletes once it has run.
