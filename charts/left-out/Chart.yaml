apiVersion: v2
name: left-out
version: 1.0.0
description: Manifests that Argo CD calls Synced and does not apply.
