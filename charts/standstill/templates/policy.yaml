# pod-policy, object-policy
{{- if hasSuffix "policy" .Values.fault }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: owned
  annotations: {argocd.argoproj.io/sync-wave: "-1"}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [{{ if eq .Values.fault "pod-policy" }}pods{{ else }}deployments{{ end }}]
  validations: [{expression: "has(object.metadata.labels) && 'owner' in object.metadata.labels", message: name an owner}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: owned
  annotations: {argocd.argoproj.io/sync-wave: "-1"}
spec:
  policyName: owned
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace }}}}}
---
# A wave of its own, in which the policy comes into force.
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
{{- end }}
