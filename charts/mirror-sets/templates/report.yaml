apiVersion: config.openshift.io/v1
kind: Image{{ .Values.by }}MirrorSet
metadata:
  name: toolbox
spec:
  image{{ .Values.by }}Mirrors:
    - {source: syncproof.test, mirrors: [mirror.syncproof.test]}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
spec:
  schedule: "0 0 1 1 *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: "syncproof.test/toolbox:1"}]
