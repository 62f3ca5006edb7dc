{{- if .Values.generated }}
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: services
  namespace: {{ .Values.argocd.namespace }}
spec:
  generators:
    - git: {repoURL: "{{ .Values.url }}", revision: HEAD, directories: [{path: sound/*}]}
  template:
    metadata: {name: "{{ `{{path.basename}}` }}"}
    spec:
      project: default
      source: {repoURL: "{{ .Values.url }}", targetRevision: HEAD, path: "{{ `{{path}}` }}"}
      destination: {server: "https://kubernetes.default.svc", namespace: "{{ .Release.Namespace }}"}
{{- end }}
