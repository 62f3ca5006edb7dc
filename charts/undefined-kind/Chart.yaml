apiVersion: v2
name: undefined-kind
version: 1.0.0
description: A custom resource whose definition nothing installs.
