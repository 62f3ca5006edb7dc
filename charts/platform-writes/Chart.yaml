apiVersion: v2
name: platform-writes
description: What OpenShift fills in, and templates that fight it
version: 0.1.0
