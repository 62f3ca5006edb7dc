apiVersion: apps/v1
kind: Deployment
metadata:
  name: store
spec:
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: data, persistentVolumeClaim: {claimName: "{{ .Values.claim }}"}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          volumeMounts: [{name: data, mountPath: /data}]
