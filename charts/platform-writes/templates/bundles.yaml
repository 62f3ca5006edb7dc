apiVersion: v1
kind: ConfigMap
metadata:
  name: service-ca
  annotations: {service.beta.openshift.io/inject-cabundle: "true"}
{{- if eq .Values.fault "own-key" }}
data: {mode: strict}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: trusted-ca
  labels: {config.openshift.io/inject-trusted-cabundle: "true"}
data: {mode: strict}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gateway
  annotations: {service.beta.openshift.io/inject-cabundle: "true"}
webhooks:
  - name: limits.gateway.example
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [limitranges], operations: [CREATE]}]
    clientConfig:
      service: {name: gateway, namespace: {{ .Release.Namespace }}, port: 8443}
      {{- if eq .Values.fault "placeholder" }}
      caBundle: Cg==
      {{- end }}
