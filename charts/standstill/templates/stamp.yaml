# dated, yearly, skipped
{{- if has .Values.fault (list "dated" "yearly" "skipped") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: stamp
  {{- if eq .Values.fault "skipped" }}
  annotations: {argocd.argoproj.io/hook: Skip}
  {{- end }}
data:
  made: {{ now | date (eq .Values.fault "dated" | ternary "2006-01-02" "2006") | quote }}
{{- end }}
