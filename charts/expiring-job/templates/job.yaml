apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    {{- if .Values.fixed }}
    argocd.argoproj.io/hook: Sync
    {{- end }}
    owner: database
spec:
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: ["true"]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
