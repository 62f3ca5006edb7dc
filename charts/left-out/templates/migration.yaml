apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: {{ eq .Values.fault "unknown-helm-hook" | ternary "pre-instal" "pre-install,pre-upgrade" | quote }} }
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [echo, {{ .Values.schema | quote }}]
