apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: database-login, key: {{ if eq .Values.fault "unnamed-key" }}passphrase{{ else }}password{{ end }}}
            - {name: MAIL, valueFrom: {secretKeyRef: {name: mail, key: token}}}
            - {name: LICENCE, valueFrom: {secretKeyRef: {name: licence, key: code}}}
            - {name: FRONT, valueFrom: {secretKeyRef: {name: front-tls, key: tls.crt}}}
          volumeMounts: [{name: tls, mountPath: /tls}]
      volumes: [{name: tls, secret: {secretName: web-tls}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 443}]
