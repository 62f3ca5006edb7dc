{{- if not .Values.child }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pattern-admin
  annotations: {argocd.argoproj.io/sync-wave: "0"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: "{{ .Values.argocd.account }}", namespace: "{{ .Values.argocd.namespace }}"}
{{- range .Values.extraBindings }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .name }}
  annotations: {argocd.argoproj.io/sync-wave: "{{ .wave }}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: "{{ .account }}", namespace: "{{ .namespace }}"}
{{- end }}
{{- end }}
