apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: secret-maker
  annotations:
    {{ include "wave" (false) }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: secret-maker
  annotations:
    {{ include "wave" (hasPrefix "before-" .Values.order) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: secret-maker}
subjects:
  - {kind: ServiceAccount, name: secret-maker, namespace: "{{ .Release.Namespace }}"}
