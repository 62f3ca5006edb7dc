{{- define "child" }}
project: default
source:
  {{- toYaml .top.Values.source | nindent 2 }}
  helm:
    valuesObject: {child: {{ quote .to }}, broken: {{ quote .top.Values.broken }}}
destination: { {{- ternary "server" "name" (contains "//" .to) }}: {{ quote .to }}, namespace: edge}
syncPolicy:
  automated: {prune: true, selfHeal: true}
  syncOptions: [CreateNamespace=true]
{{- end }}
{{- if not .Values.child }}
{{- range $index, $to := .Values.destinations }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gateway-{{ $index }}
  namespace: {{ $.Values.argocd.namespace }}
  annotations: {argocd.argoproj.io/sync-wave: "{{ $index }}"}
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec: {{- include "child" (dict "top" $ "to" $to) | indent 2 }}
{{- end }}
{{- range .Values.declared }}
---
apiVersion: v1
kind: Secret
metadata:
  name: cluster-{{ . }}
  namespace: {{ $.Values.argocd.namespace }}
  labels: {argocd.argoproj.io/secret-type: cluster, tier: edge}
  annotations: {argocd.argoproj.io/sync-wave: "-1"}
stringData:
  name: {{ . }}
  server: https://{{ . }}.example.invalid:6443
  config: '{"execProviderConfig": {"command": "false", "apiVersion": "client.authentication.k8s.io/v1"}}'
{{- end }}
{{- with .Values.generator }}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: gateways
  namespace: {{ $.Values.argocd.namespace }}
spec:
  generators:
    - {{ ternary "list: {elements: [{name: east}, {name: west}]}" "clusters: {selector: {matchLabels: {tier: edge}}}" (eq . "list") }}
  template:
    metadata: {name: "gateway-{{ `{{name}}` }}"}
    spec: {{- include "child" (dict "top" $ "to" "{{name}}") | indent 6 }}
{{- end }}
{{- end }}
