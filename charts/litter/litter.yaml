# What a scenario might leave behind to mislead the next.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: litter
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: argocd-application-controller, namespace: argocd}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: litters.syncproof.test
spec:
  group: syncproof.test
  scope: Namespaced
  names: {kind: Litter, plural: litters}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: litter
webhooks:
  - name: litter.syncproof.test
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: nobody, namespace: default}}
    rules: [{apiGroups: [apps], apiVersions: [v1], resources: [statefulsets], operations: [CREATE]}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: litter
  finalizers: [syncproof.test/never]
