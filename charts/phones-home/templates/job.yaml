apiVersion: batch/v1
kind: Job
metadata:
  name: fetch
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [curl, --fail, --silent, --show-error, --max-time, "10", "{{ .Values.url }}"]
