apiVersion: v1
kind: Namespace
metadata:
  name: guarded
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: portal
  namespace: guarded
spec:
  selector:
    matchLabels: {app: portal}
  template:
    metadata:
      labels: {app: portal}
    spec:
      terminationGracePeriodSeconds: 0
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          {{- if eq .Values.fault "root" }}
          securityContext: {runAsUser: 0}
          {{- end }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: trim
  namespace: guarded
spec:
  schedule: "0 3 29 2 *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: syncproof.test/toolbox:1
              command: ["true"]
              securityContext: {privileged: {{ eq .Values.fault "privileged-cron-job" }}}
