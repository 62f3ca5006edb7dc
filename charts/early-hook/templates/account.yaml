apiVersion: v1
kind: ServiceAccount
metadata:
  name: inspector
  {{- if .Values.fixed }}
  annotations: {helm.sh/hook: pre-upgrade}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
