apiVersion: v2
name: rolling-sync
version: 1.0.0
description: An ApplicationSet rolls out a Deployment in a step before the Secret that it mounts.
