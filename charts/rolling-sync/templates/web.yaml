{{- if eq .Values.child "web" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: data, secret: {secretName: broker}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          volumeMounts: [{name: data, mountPath: /data}]
{{- if .Values.waves }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: later
  annotations: {argocd.argoproj.io/sync-wave: "1"}
{{- end }}
{{- end }}
