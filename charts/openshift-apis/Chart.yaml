apiVersion: v2
name: openshift-apis
version: 1.0.0
description: No fault where OpenShift is. Objects of its APIs, and a child that only a real one could run.
