{{- if .Values.child }}
{{- range until 40 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Values.child }}-{{ . }}
data: {index: "{{ . }}"}
{{- end }}
{{- else }}
{{- range until (int .Values.children) }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: part-{{ . }}
  namespace: {{ $.Values.argocd.namespace }}
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    {{- toYaml $.Values.source | nindent 4 }}
    helm:
      valuesObject: {child: "part-{{ . }}"}
  destination: {server: "https://kubernetes.default.svc", namespace: "{{ $.Release.Namespace }}"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
{{- end }}
{{- end }}
