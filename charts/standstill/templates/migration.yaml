# waits-for-a-hook, waits-in-time, needs-a-later-service
{{- $fault := .Values.fault }}
{{- if hasPrefix "waits-" $fault }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: reader}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: reader, namespace: {{ .Release.Namespace }}}]
---
apiVersion: v1
kind: Pod
metadata: {name: reader}
spec:
  serviceAccountName: reader
  terminationGracePeriodSeconds: 0
  initContainers: [{name: await, image: "syncproof.test/toolbox:1", command: [kubectl, wait, --for=condition=complete, job/migrate]}]
  containers: [{name: main, image: "syncproof.test/toolbox:1", command: [sleep, infinity]}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {argocd.argoproj.io/hook: {{ if eq $fault "waits-in-time" }}PreSync{{ else }}PostSync{{ end }}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "syncproof.test/toolbox:1", command: ["true"]}]
{{- else if eq $fault "needs-a-later-service" }}
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {argocd.argoproj.io/hook: PreSync}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "syncproof.test/toolbox:1", command: [getent, hosts, database]}]
---
apiVersion: v1
kind: Service
metadata: {name: database}
spec: {selector: {app: web}, ports: [{port: 5432}]}
{{- end }}
