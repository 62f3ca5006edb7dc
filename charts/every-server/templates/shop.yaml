{{- if .Values.child }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: data, secret: {secretName: broker}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          volumeMounts: [{name: data, mountPath: /data}]
---
apiVersion: v1
kind: Secret
metadata:
  name: broker
  {{- if eq .Values.fault "deadlock" }}
  annotations: {helm.sh/hook: post-install}
  {{- end }}
stringData:
  token: {{ eq .Values.fault "drift" | ternary (randAlphaNum 24) "chosen-by-the-user" }}
{{- end }}
