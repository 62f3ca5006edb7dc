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
  destination:
    {{- $cluster := mod . (add1 $.Values.spokes) }}
    name: {{ ternary "in-cluster" (print "spoke-" $cluster) (eq $cluster 0) }}
    namespace: "{{ $.Release.Namespace }}"
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
{{- end }}
{{- end }}
