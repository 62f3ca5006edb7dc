{{- if .Values.child }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          envFrom: [{secretRef: {name: login}}]
{{- if ne .Values.child .Values.broken }}
---
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData: {code: "7"}
{{- end }}
{{- end }}
