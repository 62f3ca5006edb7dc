apiVersion: v1
kind: Secret
metadata:
  name: session
stringData:
  token: {{ .Values.token | default (randAlphaNum 24) }}
