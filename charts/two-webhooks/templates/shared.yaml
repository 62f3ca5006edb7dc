apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificates.trust.syncproof.test
spec:
  group: trust.syncproof.test
  scope: Namespaced
  names: {kind: Certificate, plural: certificates}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bundles.trust.syncproof.test
spec:
  group: trust.syncproof.test
  scope: Namespaced
  names: {kind: Bundle, plural: bundles}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: scripts
data:
  {{- (.Files.Glob "files/*").AsConfig | nindent 2 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trust
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trust
rules:
  - {apiGroups: [trust.syncproof.test], resources: [certificates, bundles], verbs: [get, list, watch, create]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trust
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trust}
subjects:
  - {kind: ServiceAccount, name: trust, namespace: "{{ .Release.Namespace }}"}
