apiVersion: v1
kind: ServiceAccount
metadata:
  name: waiter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: waiter
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {kind: ServiceAccount, name: waiter, namespace: immutable-job}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: wait
  annotations: {argocd.argoproj.io/sync-options: "Force=true,Replace=true"}
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: waiter
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [echo, two]
