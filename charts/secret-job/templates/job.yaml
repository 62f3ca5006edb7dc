apiVersion: batch/v1
kind: Job
metadata:
  name: make-secret
  annotations:
    {{- if eq .Values.order "post-sync" }}
    argocd.argoproj.io/hook: PostSync
    {{- else }}
    argocd.argoproj.io/sync-wave: "-1"
    {{- end }}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: secret-maker
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [kubectl, create, secret, generic, signing, --from-literal=key=made-by-the-job]
