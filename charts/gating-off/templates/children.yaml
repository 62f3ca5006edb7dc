{{- if .Values.child }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.child }}
{{- end }}
{{- if eq .Values.child "slow" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: database
spec:
  selector: {matchLabels: {app: database}}
  template:
    metadata: {labels: {app: database}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          readinessProbe: {exec: {command: ["true"]}, initialDelaySeconds: 15, periodSeconds: 1}
{{- end }}
{{- if eq .Values.child "invalid" }}
---
apiVersion: v1
kind: Service
metadata:
  name: database
spec:
  ports: [{port: 99999}]
{{- end }}
