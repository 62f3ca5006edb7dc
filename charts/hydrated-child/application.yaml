# The same as a root. Argo CD ignores `source` here, though it names what is synced.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: hydrated-root
spec:
  project: default
  source: {repoURL: "@repo@", path: "@path@/branch/sound", targetRevision: main}
  sourceHydrator:
    drySource: {repoURL: "@repo@", path: charts/shop, targetRevision: HEAD}
    syncSource: {targetBranch: main, path: "@path@/branch/sound"}
  destination: {server: "https://kubernetes.default.svc", namespace: hydrated-root}
  syncPolicy:
    automated: {}
    syncOptions: [CreateNamespace=true]
