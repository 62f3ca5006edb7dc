{{- if eq .Values.child "settings" }}
apiVersion: v1
kind: Secret
metadata:
  name: broker
stringData: {url: "redis://broker.internal"}
{{- end }}
