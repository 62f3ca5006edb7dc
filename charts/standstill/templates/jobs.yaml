# cron-secret, nameless, no-parallelism, suspended-hook
{{- if eq .Values.fault "cron-secret" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rotate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: rotate, namespace: {{ .Release.Namespace }}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: rotate}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: rotate}
spec:
  schedule: "0 3 29 2 *"
  jobTemplate:
    spec:
      template:
        spec:
          serviceAccountName: rotate
          restartPolicy: Never
          containers: [{name: main, image: "syncproof.test/toolbox:1", command: [kubectl, create, secret, generic, token]}]
{{- else if has .Values.fault (list "nameless" "no-parallelism" "suspended-hook") }}
apiVersion: batch/v1
kind: Job
metadata:
  {{ if eq .Values.fault "nameless" }}generateName: seed-{{ else }}name: seed{{ end }}
  {{- if eq .Values.fault "suspended-hook" }}
  annotations: {argocd.argoproj.io/hook: Sync}
  {{- end }}
spec:
  suspend: {{ eq .Values.fault "suspended-hook" }}
  parallelism: {{ if eq .Values.fault "no-parallelism" }}0{{ else }}1{{ end }}
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "syncproof.test/toolbox:1", command: ["true"]}]
{{- end }}
