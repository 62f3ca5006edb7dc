{{- if .Values.consumer }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: consumer
spec:
  selector: {matchLabels: {app: consumer}}
  template:
    metadata: {labels: {app: consumer}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: data, secret: {secretName: broker}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          volumeMounts: [{name: data, mountPath: /data}]
{{- end }}
