{{- if .Values.child }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.child }}
{{- else }}
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: regions
  namespace: {{ .Values.argocd.namespace }}
spec:
  generators: [{list: {elements: {{ toJson .Values.regions }} }}]
  template:
    metadata: {name: '{{ "{{region}}" }}'}
    spec:
      project: default
      source:
        {{- toYaml .Values.source | nindent 8 }}
        helm:
          parameters: [{name: child, value: '{{ "{{region}}" }}'}]
      destination: {server: "https://kubernetes.default.svc", namespace: "{{ .Release.Namespace }}"}
      syncPolicy: {automated: {}}
{{- end }}
