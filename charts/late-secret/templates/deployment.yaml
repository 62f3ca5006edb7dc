apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  selector: {matchLabels: {app: scheduler}}
  template:
    metadata: {labels: {app: scheduler}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: data, secret: {secretName: broker}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          volumeMounts: [{name: data, mountPath: /data}]
