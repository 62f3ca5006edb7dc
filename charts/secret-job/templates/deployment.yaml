apiVersion: apps/v1
kind: Deployment
metadata:
  name: router
spec:
  selector: {matchLabels: {app: router}}
  template:
    metadata: {labels: {app: router}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          env: [{name: KEY, valueFrom: {secretKeyRef: {name: signing, key: key}}}]
