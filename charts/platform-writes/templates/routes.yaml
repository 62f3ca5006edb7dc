{{- if .Capabilities.APIVersions.Has "route.openshift.io/v1" }}
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: {{ ternary (repeat 10 "gateway") "gateway" (eq .Values.fault "long-host") }}
spec:
  {{- if eq .Values.fault "empty-host" }}
  host: ""
  {{- end }}
  to: {name: gateway}
  tls: {termination: reencrypt}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: shop
spec:
  host: shop.example
  to: {kind: Service, name: gateway}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: shop-api
spec:
  host: shop.example
  {{- if ne .Values.fault "claimed-host" }}
  path: /api
  {{- end }}
  to: {kind: Service, name: gateway}
{{- end }}
