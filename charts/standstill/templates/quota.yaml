# quota, quota-clears
{{- if hasPrefix "quota" .Values.fault }}
apiVersion: v1
kind: ResourceQuota
metadata:
  name: seats
  annotations: {argocd.argoproj.io/sync-wave: "-1"}
spec:
  hard: {pods: "1"}
{{- end }}
{{- if eq .Values.fault "quota-clears" }}
---
# A Pod is applied before a Deployment, so it takes the one seat first.
apiVersion: v1
kind: Pod
metadata:
  name: warm-up
  annotations: {argocd.argoproj.io/sync-wave: "1"}
spec:
  restartPolicy: Never
  containers: [{name: main, image: "syncproof.test/toolbox:1", command: [sleep, "12"]}]
{{- end }}
