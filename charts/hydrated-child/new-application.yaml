# The same as a root, before its first hydration.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: hydrated-root
spec:
  project: default
  sourceHydrator:
    drySource: {repoURL: "@repo@", path: charts/shop, targetRevision: HEAD}
    syncSource: {targetBranch: environments/live, path: "@path@/branch/sound"}
  destination: {server: "https://kubernetes.default.svc", namespace: hydrated-root}
  syncPolicy:
    automated: {}
    syncOptions: [CreateNamespace=true]
