apiVersion: v1
kind: ConfigMap
metadata:
  name: hand-over
