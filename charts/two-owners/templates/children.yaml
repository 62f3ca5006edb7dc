{{- if .Values.child }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ ternary .Values.child "common" .Values.fixed }}
data: {owner: "{{ .Values.child }}"}
{{- else }}
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: left
  namespace: {{ .Values.argocd.namespace }}
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    {{- toYaml .Values.source | nindent 4 }}
    helm:
      valuesObject: {child: left, fixed: {{ .Values.fixed }}}
  destination: {server: "https://kubernetes.default.svc", namespace: "{{ .Release.Namespace }}"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: right
  namespace: {{ .Values.argocd.namespace }}
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    {{- toYaml .Values.source | nindent 4 }}
    helm:
      valuesObject: {child: right, fixed: {{ .Values.fixed }}}
  destination: {server: "https://kubernetes.default.svc", namespace: "{{ .Release.Namespace }}"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
{{- end }}
