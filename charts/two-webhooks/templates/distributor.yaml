apiVersion: apps/v1
kind: Deployment
metadata:
  name: distributor
  annotations: {argocd.argoproj.io/sync-wave: "{{ if .Values.waves }}2{{ else }}0{{ end }}"}
spec:
  selector: {matchLabels: {app: distributor}}
  template:
    metadata: {labels: {app: distributor}}
    spec:
      terminationGracePeriodSeconds: 1
      serviceAccountName: trust
      volumes: [{name: scripts, configMap: {name: scripts}}, {name: tls, secret: {secretName: distributor}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [bash, /scripts/serve.sh, admit-bundles, /tls]
          env: [{name: NAMESPACE, value: "{{ .Release.Namespace }}"}]
          volumeMounts: [{name: scripts, mountPath: /scripts}, {name: tls, mountPath: /tls}]
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: distributor
  annotations: {argocd.argoproj.io/sync-wave: "{{ if .Values.waves }}2{{ else }}0{{ end }}"}
spec:
  selector: {app: distributor}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: admit-bundles
  annotations: {argocd.argoproj.io/sync-wave: "{{ if .Values.waves }}2{{ else }}0{{ end }}"}
webhooks:
  - name: bundles.trust.syncproof.test
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 3
    clientConfig: {service: {name: distributor, namespace: "{{ .Release.Namespace }}"}}
    rules: [{apiGroups: [trust.syncproof.test], apiVersions: [v1], resources: [bundles], operations: [CREATE, UPDATE]}]
{{- if .Values.waves }}
---
# Endpoints lag a ready pod.
apiVersion: batch/v1
kind: Job
metadata:
  name: await-distributor
  annotations: {argocd.argoproj.io/hook: Sync, argocd.argoproj.io/sync-wave: "3"}
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: trust
      volumes: [{name: scripts, configMap: {name: scripts}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [bash, /scripts/await.sh, Bundle]
          volumeMounts: [{name: scripts, mountPath: /scripts}]
{{- end }}
