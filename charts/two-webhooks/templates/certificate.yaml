apiVersion: trust.syncproof.test/v1
kind: Certificate
metadata:
  name: distributor
  annotations: {argocd.argoproj.io/sync-wave: "{{ if .Values.waves }}2{{ else }}0{{ end }}"}
