apiVersion: v1
kind: ConfigMap
metadata:
  name: drifting
data:
  nonce: {{ randAlphaNum 8 | quote }}
