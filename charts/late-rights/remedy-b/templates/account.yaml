{{- if not .Values.child }}
apiVersion: v1
kind: Namespace
metadata:
  name: imperative
  labels: {argocd.argoproj.io/managed-by: "{{ .Values.argocd.namespace }}"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: runner
  namespace: imperative
{{- end }}
