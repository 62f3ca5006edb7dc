apiVersion: v1
kind: Secret
metadata:
  name: seal
  annotations:
    helm.sh/hook: pre-install
    {{- if eq .Values.fault "spent-secret" }}
    helm.sh/hook-delete-policy: hook-succeeded
    {{- end }}
stringData:
  key: {{ eq .Values.fault "random-secret" | ternary (randAlphaNum 16) "the-same-each-time" }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sealer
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
              envFrom: [{secretRef: {name: seal}}]
