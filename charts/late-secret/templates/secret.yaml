apiVersion: v1
kind: Secret
metadata:
  name: broker
  {{- if not .Values.fixed }}
  annotations: {helm.sh/hook: post-install}
  {{- end }}
stringData: {url: "redis://broker.internal"}
