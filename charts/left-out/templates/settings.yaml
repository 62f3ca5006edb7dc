apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  {{- if eq .Values.fault "unknown-hook" }}
  annotations: {argocd.argoproj.io/hook: Presync}
  {{- end }}
data: {region: north}
{{- if eq .Values.fault "two-copies" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data: {currency: crowns}
{{- end }}
