{{- range $name, $child := .Values.children }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ $name }}
  namespace: {{ $child.namespace | default $.Values.argocd.namespace }}
  annotations: {argocd.argoproj.io/sync-wave: "{{ $child.wave | default 0 }}"}
spec:
  project: {{ $child.project | default "default" }}
  source:
    repoURL: {{ $child.url | default $.Values.url | quote }}
    targetRevision: {{ $child.revision | default "HEAD" | quote }}
    path: {{ $child.path | default (print "sound/" $name) }}
    {{- with $child.plugin }}
    plugin: {name: {{ . }}, env: [{name: MODE, value: standard}]}
    {{- end }}
  destination: {server: "https://kubernetes.default.svc", namespace: "{{ $.Release.Namespace }}"}
  {{- if not $child.manual }}
  syncPolicy: {automated: {selfHeal: true}}
  {{- end }}
{{- end }}
