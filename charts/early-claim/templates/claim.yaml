apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Values.claim }}
  annotations: {argocd.argoproj.io/sync-wave: "{{ ternary 0 -1 .Values.fixed }}"}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: "{{ .Values.size }}"}}
