apiVersion: v1
kind: ServiceAccount
metadata:
  name: tuner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tuner
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tuner
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tuner}
subjects:
  - {kind: ServiceAccount, name: tuner, namespace: {{ .Release.Namespace }}}
