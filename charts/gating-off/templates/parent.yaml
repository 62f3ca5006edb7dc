{{- if not .Values.child }}
# Only argocd-cm, in Argo CD's namespace, would do.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-settings
data:
  resource.customizations.health.argoproj.io_Application: return obj.status.health
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: first
  namespace: {{ .Values.argocd.namespace }}
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    {{- toYaml .Values.source | nindent 4 }}
    helm:
      valuesObject: {child: "{{ .Values.first }}"}
  destination: {server: "https://kubernetes.default.svc", namespace: "{{ .Release.Namespace }}"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: second
  namespace: {{ .Values.argocd.namespace }}
  annotations: {argocd.argoproj.io/sync-wave: "1"}
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    {{- toYaml .Values.source | nindent 4 }}
    helm:
      valuesObject: {child: second}
  destination: {server: "https://kubernetes.default.svc", namespace: "{{ .Release.Namespace }}"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
{{- end }}
