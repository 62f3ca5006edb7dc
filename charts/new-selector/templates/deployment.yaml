apiVersion: apps/v1
kind: Deployment
metadata:
  name: login
spec:
  selector: {matchLabels: {app: login{{ with .Values.tier }}, tier: {{ . }}{{ end }} }}
  template:
    metadata: {labels: {app: login{{ with .Values.tier }}, tier: {{ . }}{{ end }} }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          env: [{name: RELEASE, value: "{{ .Values.release }}"}]
