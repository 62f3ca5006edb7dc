apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
spec:
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          readinessProbe: {exec: {command: ["true"]}, initialDelaySeconds: {{ .Values.seconds }}, periodSeconds: 1}
          {{- if .Values.job }}
          envFrom: [{secretRef: {name: warm}}]
          {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: finished
  annotations: {argocd.argoproj.io/sync-wave: "1"}
