# An Argo CD that syncproof did not install, with upstream's labels, a Redis password and 3.x's defaults.
apiVersion: v1
kind: Namespace
metadata: {name: gitops}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: their-controller, namespace: gitops}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: their-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: their-controller, namespace: gitops}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: gitops, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: gitops, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: only-for-this-test}
---
apiVersion: v1
kind: Service
metadata: {name: servers, namespace: gitops}
spec:
  selector: {app.kubernetes.io/name: argocd-redis}
  ports: [{name: redis, port: 6379}, {name: repo, port: 8081}]
---
apiVersion: v1
kind: Pod
metadata: {name: servers, namespace: gitops, labels: {app.kubernetes.io/name: argocd-redis}}
spec:
  serviceAccountName: their-controller
  enableServiceLinks: false
  containers:
    - {name: redis, image: "@redis@", command: [redis-server, --save, "", --requirepass, their-password]}
    - name: repo-server
      image: "@argocd@"
      command: [argocd, --redis=127.0.0.1:6379]
      readinessProbe: {tcpSocket: {port: 8081}, periodSeconds: 1}
      env:
        - {name: ARGOCD_BINARY_NAME, value: argocd-repo-server}
        - {name: ARGOCD_GPG_ENABLED, value: "false"}
        - {name: REDIS_PASSWORD, value: their-password}
        - {name: HOME, value: /tmp}
---
apiVersion: v1
kind: Pod
metadata: {name: controller, namespace: gitops, labels: {app.kubernetes.io/name: argocd-application-controller}}
spec:
  serviceAccountName: their-controller
  enableServiceLinks: false
  containers:
    - name: argocd-application-controller
      image: "@argocd@"
      command: [argocd, --redis=servers:6379, --repo-server=servers:8081]
      env:
        - {name: ARGOCD_BINARY_NAME, value: argocd-application-controller}
        - {name: REDIS_PASSWORD, value: their-password}
        - {name: HOME, value: /tmp}
