apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  GREETING: {{ ternary "hello" "goodbye" .Values.fixed }}
