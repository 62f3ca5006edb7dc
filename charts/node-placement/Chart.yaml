apiVersion: v2
name: node-placement
version: 1.0.0
description: A reconciler that looks after a setting which administrators may also set.
