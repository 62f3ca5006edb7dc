apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shelves.archive.syncproof.test
  {{- if eq .Values.fault "definition" }}
  annotations: {helm.sh/hook: pre-install}
  {{- end }}
spec:
  group: archive.syncproof.test
  names: {kind: Shelf, plural: shelves}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
