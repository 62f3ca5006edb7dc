apiVersion: trust.syncproof.test/v1
kind: Bundle
metadata:
  name: roots
  annotations: {argocd.argoproj.io/sync-wave: "{{ if .Values.waves }}4{{ else }}0{{ end }}"}
