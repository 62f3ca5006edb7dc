apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: {{ .Values.argocd.namespace }}
spec:
  project: default
  sourceHydrator:
    drySource: {repoURL: "{{ .Values.source.repoURL }}", path: charts/shop, targetRevision: HEAD}
    syncSource: {targetBranch: "{{ .Values.branch }}", path: "{{ .Values.source.path }}/branch/{{ .Values.folder }}"}
  destination: {server: "https://kubernetes.default.svc", namespace: "{{ .Release.Namespace }}"}
  syncPolicy: {automated: {}}
