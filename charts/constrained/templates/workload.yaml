{{- define "pod" }}
terminationGracePeriodSeconds: 1
serviceAccountName: worker
{{- if .Values.hostPath }}
volumes: [{name: logs, hostPath: {path: /var/log}}]
{{- end }}
{{- if eq .Values.kind "CronJob" }}
restartPolicy: Never
{{- end }}
containers:
  - name: main
    image: syncproof.test/toolbox:1
    command: [sh, -c, {{ quote .Values.command }}]
    {{- with .Values.user }}
    securityContext:
      runAsUser: {{ . }}
    {{- end }}
{{- end }}
apiVersion: {{ get (dict "Deployment" "apps/v1" "CronJob" "batch/v1" "Pod" "v1" "DeploymentConfig" "apps.openshift.io/v1") .Values.kind }}
kind: {{ .Values.kind }}
metadata:
  name: worker
spec:
{{- if eq .Values.kind "Pod" }}
  {{- include "pod" . | indent 2 }}
{{- else if eq .Values.kind "CronJob" }}
  schedule: "0 0 1 1 *"
  jobTemplate:
    spec:
      template:
        spec: {{- include "pod" . | indent 10 }}
{{- else }}
  selector: {{ ternary "{matchLabels: {app: worker}}" "{app: worker}" (eq .Values.kind "Deployment") }}
  template:
    metadata: {labels: {app: worker}}
    spec: {{- include "pod" . | indent 6 }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: worker
