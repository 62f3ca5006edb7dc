apiVersion: v1
kind: ServiceAccount
metadata:
  name: gateway
{{- if eq .Values.fault "pull-secret" }}
imagePullSecrets: [{name: registry-login}]
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
  annotations: {service.beta.openshift.io/serving-cert-secret-name: gateway-tls}
spec:
  selector: {app: gateway}
  ports: [{name: https, port: 8443}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec:
      terminationGracePeriodSeconds: 1
      serviceAccountName: gateway
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          volumeMounts: [{name: tls, mountPath: /tls}]
      volumes:
        - name: tls
          projected:
            sources:
              - secret: {name: gateway-tls, items: [{key: {{ ternary "ca.crt" "tls.crt" (eq .Values.fault "wrong-key") }}, path: own}]}
              - configMap: {name: service-ca, items: [{key: service-ca.crt, path: asked}]}
              - configMap: {name: trusted-ca, items: [{key: ca-bundle.crt, path: trusted}]}
              - configMap: {name: openshift-service-ca.crt, items: [{key: service-ca.crt, path: given}]}
