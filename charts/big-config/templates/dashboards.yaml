apiVersion: v1
kind: ConfigMap
metadata:
  name: dashboards
  annotations:
    {{- if .Values.fixed }}
    argocd.argoproj.io/sync-options: ServerSideApply=true
    {{- end }}
    owner: monitoring
data:
  overview.json: {{ repeat 30000 "panel-json" }}
