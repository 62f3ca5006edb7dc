{{- with .Values.sourceNamespaces }}
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: teams
  namespace: {{ $.Values.argocd.namespace }}
spec:
  sourceNamespaces: {{ toJson . }}
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
{{- end }}
