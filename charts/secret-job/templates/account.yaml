apiVersion: v1
kind: ServiceAccount
metadata:
  name: secret-maker
  annotations:
    {{ include "wave" (eq .Values.order "before-account") }}
