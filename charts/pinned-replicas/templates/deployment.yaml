apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  {{- if not .Values.fixed }}
  replicas: 1
  {{- end }}
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
