{{- define "early-hook.pod" -}}
restartPolicy: Never
serviceAccountName: inspector
{{- if .Values.claim }}
volumes: [{name: data, persistentVolumeClaim: {claimName: reports}}]
{{- end }}
containers:
  - name: main
    image: syncproof.test/toolbox:1
    command: ["true"]
{{- end -}}
apiVersion: {{ ternary "v1" "batch/v1" .Values.pod }}
kind: {{ ternary "Pod" "Job" .Values.pod }}
metadata:
  name: preflight
  annotations: {helm.sh/hook: pre-upgrade}
spec:
  {{- if .Values.pod }}
  {{- include "early-hook.pod" . | nindent 2 }}
  {{- else }}
  template:
    spec:
      {{- include "early-hook.pod" . | nindent 6 }}
  {{- end }}
