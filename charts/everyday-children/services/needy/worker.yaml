# Nothing in this folder makes its account.
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      serviceAccountName: worker
      containers: [{name: main, image: "syncproof.test/toolbox:1", command: [sleep, infinity]}]
