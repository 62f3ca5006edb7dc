apiVersion: apps/v1
kind: Deployment
metadata:
  name: tuner
spec:
  selector:
    matchLabels: {app: tuner}
  template:
    metadata:
      labels: {app: tuner}
    spec:
      terminationGracePeriodSeconds: 0
      serviceAccountName: tuner
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command:
            - sh
            - -c
            {{- if eq .Values.fault "exit" }}
            - sleep 7; exit 4
            {{- else if eq .Values.fault "fight" }}
            - |
              sleep 9
              while :; do kubectl patch configmap tuning --patch '{"data": {"level": "high"}}'; sleep 1; done
            {{- else }}
            - sleep infinity
            {{- end }}
          livenessProbe:
            exec: {command: [test, -e, {{ eq .Values.fault "probe" | ternary "/absent" "/" }}]}
            initialDelaySeconds: 8
            periodSeconds: 2
            timeoutSeconds: 5
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tuning
data: {level: low}
