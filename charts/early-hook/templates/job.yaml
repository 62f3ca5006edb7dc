apiVersion: batch/v1
kind: Job
metadata:
  name: preflight
  annotations: {helm.sh/hook: pre-upgrade}
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: inspector
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: ["true"]
