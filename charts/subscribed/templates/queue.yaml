{{- if .Values.queue }}
apiVersion: queues.example/v1
kind: Queue
metadata:
  name: orders
  annotations:
    argocd.argoproj.io/sync-wave: "2"
    {{- if .Values.skipDryRun }}
    argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true
    {{- end }}
spec: {size: 3}
{{- end }}
