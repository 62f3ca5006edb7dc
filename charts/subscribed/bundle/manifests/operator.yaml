apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: queue-operator.v1.2.0}
spec:
  installModes:
    - {type: AllNamespaces, supported: true}
    - {type: OwnNamespace, supported: false}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.queues.example}
spec:
  group: queues.example
  names: {kind: Queue, plural: queues}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
