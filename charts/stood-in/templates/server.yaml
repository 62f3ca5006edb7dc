apiVersion: apps/v1
kind: Deployment
metadata:
  name: keeper
  annotations: {argocd.argoproj.io/sync-wave: "{{ .Values.wave }}"}
spec:
  selector:
    matchLabels: {app: keeper}
  template:
    metadata:
      labels: {app: keeper}
    spec:
      serviceAccountName: keeper
      containers: [{name: main, image: "syncproof.test/toolbox:1", command: [sleep, infinity]}]
---
{{- $early := `annotations: {argocd.argoproj.io/sync-wave: "-1"}` }}
apiVersion: v1
kind: Service
metadata: {name: keeper, {{ $early }}}
spec:
  selector: {app: keeper}
  ports: [{port: 443}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: keeper, {{ $early }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: keeper, {{ $early }}}
rules:
  - {apiGroups: [shop.example], resources: [shelves/status], verbs: [patch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: keeper, {{ $early }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: keeper}
subjects: [{kind: ServiceAccount, name: keeper, namespace: {{ .Release.Namespace }}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: keeper, {{ $early }}}
webhooks:
  - name: shelves.shop.example
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: keeper, namespace: {{ .Release.Namespace }}}}
    rules: [{apiGroups: [shop.example], apiVersions: [v1], resources: [shelves], operations: [CREATE]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shelves.shop.example, {{ $early }}}
spec:
  group: shop.example
  scope: Namespaced
  names: {kind: Shelf, plural: shelves}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
