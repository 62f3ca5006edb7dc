# farewell, farewell-kept
{{- if hasPrefix "farewell" .Values.fault }}
apiVersion: v1
kind: Namespace
metadata:
  name: annex
  {{- if eq .Values.fault "farewell-kept" }}
  annotations: {argocd.argoproj.io/sync-options: Delete=false}
  {{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sign-off
  namespace: annex
  annotations: {argocd.argoproj.io/hook: PostDelete}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "syncproof.test/toolbox:1", command: ["true"]}]
{{- end }}
