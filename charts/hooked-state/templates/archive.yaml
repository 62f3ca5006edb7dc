apiVersion: v1
kind: Namespace
metadata:
  name: archive
  {{- if eq .Values.fault "namespace" }}
  annotations: {argocd.argoproj.io/hook: PreSync}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: index
  namespace: archive
