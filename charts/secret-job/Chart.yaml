apiVersion: v2
name: secret-job
version: 1.0.0
description: A Job makes the Secret that a Deployment needs.
