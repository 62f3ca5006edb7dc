apiVersion: v1
kind: Service
metadata:
  name: ledger
  {{- if .Values.fixed }}
  annotations: {schema: {{ .Values.schema | quote }}}
  {{- end }}
spec:
  ports:
    - port: 5432
      {{ eq .Values.fault "unknown-field" | ternary "targetport" "targetPort" }}: 6432
{{- if eq .Values.fault "excluded-kind" }}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: ledger
{{- end }}
