{{- if .Values.job }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: warmer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: warmer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
  - {kind: ServiceAccount, name: warmer, namespace: "{{ .Release.Namespace }}"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: warm-up
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: warmer
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sh, -c, sleep 12 && kubectl create secret generic warm]
{{- end }}
