apiVersion: v2
name: gating-off
version: 1.0.0
description: Two children in two waves, and a health check that is put where Argo CD never reads it.
