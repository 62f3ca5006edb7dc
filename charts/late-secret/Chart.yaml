apiVersion: v2
name: late-secret
version: 1.0.0
description: A Deployment mounts a Secret that a post-install hook creates.
