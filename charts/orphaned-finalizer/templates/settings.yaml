apiVersion: v1
kind: ConfigMap
metadata:
  name: tenant
  {{- if not .Values.fixed }}
  finalizers: [syncproof.test/clean-up]
  {{- end }}
data: {plan: basic}
