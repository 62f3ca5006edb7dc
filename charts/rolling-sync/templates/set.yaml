{{- if not .Values.child }}
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: parts
  namespace: {{ .Values.argocd.namespace }}
spec:
  generators: [{list: {elements: [{part: settings}, {part: web}]}}]
  strategy:
    type: RollingSync
    rollingSync:
      steps:
        {{- range .Values.steps }}
        - matchExpressions: [{key: part, operator: In, values: [{{ . }}]}]
        {{- end }}
  template:
    metadata:
      name: '{{ "{{part}}" }}'
      labels: {part: '{{ "{{part}}" }}'}
    spec:
      project: default
      source:
        {{- toYaml .Values.source | nindent 8 }}
        targetRevision: HEAD
        helm:
          parameters: [{name: child, value: '{{ "{{part}}" }}'}, {name: waves, value: "{{ .Values.waves }}"}]
      destination: {server: "https://kubernetes.default.svc", namespace: "{{ .Release.Namespace }}"}
      syncPolicy: {automated: {prune: true}}
{{- end }}
