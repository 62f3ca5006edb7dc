apiVersion: v2
name: late-rights
version: 0.9.1
description: Grants the controller its rights one wave early.
