apiVersion: v2
name: random-token
version: 1.0.0
description: A Secret whose value is new on each render.
