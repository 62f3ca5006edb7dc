{{- if ne .Values.fault "no-issuer" }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed}
spec: {selfSigned: {}}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: authority}
spec: {isCA: true, commonName: shop, secretName: authority, issuerRef: {name: self-signed}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: shop}
spec: {ca: {secretName: authority}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: web}
spec:
  secretName: web-tls
  dnsNames: [web.{{ .Release.Namespace }}.svc]
  issuerRef: {name: shop}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations: {cert-manager.io/issuer: shop}
spec:
  tls: [{hosts: [shop.example], secretName: front-tls}]
  defaultBackend: {service: {name: web, port: {number: 443}}}
{{- if .Values.webhook }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: web
  annotations: {cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/web}
webhooks:
  - name: web.shop.example
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: web, namespace: {{ .Release.Namespace }}}}
    objectSelector: {matchLabels: {checked: "true"}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: checked
  labels: {checked: "true"}
  annotations: {argocd.argoproj.io/sync-wave: "1"}
{{- end }}
