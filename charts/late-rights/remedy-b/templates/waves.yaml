{{- if .Values.child }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      terminationGracePeriodSeconds: 1
      serviceAccountName: runner
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
{{- else }}
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: worker
  namespace: {{ .Values.argocd.namespace }}
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    {{- toYaml .Values.source | nindent 4 }}
    helm:
      valuesObject: {child: worker}
  destination: {server: "https://kubernetes.default.svc", namespace: imperative}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: finished
  namespace: imperative
  annotations: {argocd.argoproj.io/sync-wave: "1"}
{{- end }}
