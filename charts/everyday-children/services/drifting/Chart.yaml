apiVersion: v2
name: drifting
version: 1.0.0
