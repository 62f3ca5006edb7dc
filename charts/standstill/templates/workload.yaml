# contradiction, one-per-node, gentle-rollout, node-label, cron-secret, slow-to-count, storage-class, claim-as-hook
{{- $fault := .Values.fault }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {argocd.argoproj.io/sync-wave: "1"}
spec:
  replicas: {{ .Values.replicas }}
  {{- if eq $fault "slow-to-count" }}
  minReadySeconds: 400
  {{- else if eq $fault "gentle-rollout" }}
  strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: 0}}
  {{- end }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, edition: "{{ .Values.edition }}"}
    spec:
      terminationGracePeriodSeconds: 0
      {{- if has $fault (list "contradiction" "one-per-node" "gentle-rollout") }}
      affinity:
        podAntiAffinity: &term
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
        {{- if eq $fault "contradiction" }}
        podAffinity: *term
        {{- end }}
      {{- else if eq $fault "node-label" }}
      nodeSelector: {pool: storefront}
      {{- else if has $fault (list "storage-class" "claim-as-hook") }}
      volumes: [{name: files, persistentVolumeClaim: {claimName: files}}]
      {{- end }}
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          {{- if eq $fault "cron-secret" }}
          envFrom: [{secretRef: {name: token}}]
          {{- end }}
{{- if eq $fault "storage-class" }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: files
  annotations: {argocd.argoproj.io/sync-wave: "1"}
spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
{{- end }}
{{- if eq $fault "claim-as-hook" }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: files
  annotations: {argocd.argoproj.io/hook: Sync, argocd.argoproj.io/sync-wave: "1"}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
{{- end }}
