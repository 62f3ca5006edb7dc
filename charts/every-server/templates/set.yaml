{{- if not .Values.child }}
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shops
  namespace: {{ .Values.argocd.namespace }}
spec:
  generators: [{list: {elements: [{shop: north}]}}]
  template:
    metadata: {name: '{{ "{{shop}}" }}'}
    spec:
      project: default
      source:
        {{- toYaml .Values.source | nindent 8 }}
        # Not a commit, so that every refresh asks the Git server.
        targetRevision: HEAD
        helm:
          valuesObject: {child: true, fault: {{ .Values.fault }} }
      destination: {server: "https://kubernetes.default.svc", namespace: "{{ .Release.Namespace }}"}
      syncPolicy: {automated: {}}
{{- end }}
