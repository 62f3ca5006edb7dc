apiVersion: v2
name: late-rights
version: 0.9.0
description: Grants the controller its rights in the same wave as an account that needs them.
