{{- if .Values.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  domain: {{ required "set a domain" .Values.domain | quote }}
{{- end }}
