apiVersion: v2
name: outside-secrets
description: Takes its Secrets from External Secrets, Sealed Secrets and cert-manager, none of which it installs.
version: 1.0.0
