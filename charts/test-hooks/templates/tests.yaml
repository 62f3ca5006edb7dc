apiVersion: v1
kind: Pod
metadata:
  name: greets
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: syncproof.test/toolbox:1
      envFrom: [{configMapRef: {name: settings}}, {configMapRef: {name: wanted}}]
      command: [sh, -c, 'echo "it said $GREETING"; test "$GREETING" = "$WANTED"']
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: wanted
  annotations: {helm.sh/hook: test, helm.sh/hook-weight: "-1"}
data: {WANTED: hello}
