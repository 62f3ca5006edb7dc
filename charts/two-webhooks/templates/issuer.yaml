apiVersion: apps/v1
kind: Deployment
metadata:
  name: issuer
  annotations: {argocd.argoproj.io/sync-wave: "{{ if .Values.waves }}0{{ else }}0{{ end }}"}
spec:
  selector: {matchLabels: {app: issuer}}
  template:
    metadata: {labels: {app: issuer}}
    spec:
      terminationGracePeriodSeconds: 1
      serviceAccountName: trust
      volumes: [{name: scripts, configMap: {name: scripts}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [bash, /scripts/issuer.sh]
          env: [{name: NAMESPACE, value: "{{ .Release.Namespace }}"}]
          volumeMounts: [{name: scripts, mountPath: /scripts}]
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: issuer
  annotations: {argocd.argoproj.io/sync-wave: "{{ if .Values.waves }}0{{ else }}0{{ end }}"}
spec:
  selector: {app: issuer}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: admit-certificates
  annotations: {argocd.argoproj.io/sync-wave: "{{ if .Values.waves }}0{{ else }}0{{ end }}"}
webhooks:
  - name: certificates.trust.syncproof.test
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 3
    clientConfig: {service: {name: issuer, namespace: "{{ .Release.Namespace }}"}}
    rules: [{apiGroups: [trust.syncproof.test], apiVersions: [v1], resources: [certificates], operations: [CREATE, UPDATE]}]
{{- if .Values.waves }}
---
# Endpoints lag a ready pod.
apiVersion: batch/v1
kind: Job
metadata:
  name: await-issuer
  annotations: {argocd.argoproj.io/hook: Sync, argocd.argoproj.io/sync-wave: "1"}
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: trust
      volumes: [{name: scripts, configMap: {name: scripts}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [bash, /scripts/await.sh, Certificate]
          volumeMounts: [{name: scripts, mountPath: /scripts}]
{{- end }}
