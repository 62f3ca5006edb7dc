{{- range $wave, $name := keys .Values.children | sortAlpha }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ $name }}
  namespace: {{ $.Values.argocd.namespace }}
  annotations: {argocd.argoproj.io/sync-wave: "{{ $wave }}"}
spec:
  project: default
  sourceHydrator:
    drySource:
      repoURL: "{{ $.Values.source.repoURL }}"
      path: "{{ $.Values.source.path }}/dry/{{ get $.Values.children $name }}"
      targetRevision: HEAD
    syncSource: {targetBranch: environments/live, path: {{ $name }}}
    {{- if $.Values.staged }}
    hydrateTo: {targetBranch: environments/next}
    {{- end }}
  destination: {server: "https://kubernetes.default.svc", namespace: "{{ $.Release.Namespace }}"}
  syncPolicy: {automated: {}}
{{- end }}
