# The same as a root, which is synced by hand.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: hydrated-root
spec:
  project: default
  sourceHydrator:
    drySource: {repoURL: "@repo@", path: "@path@/dry/sound", targetRevision: HEAD}
    syncSource: {targetBranch: environments/live, path: root}
  destination: {server: "https://kubernetes.default.svc", namespace: hydrated-root}
  syncPolicy:
    syncOptions: [CreateNamespace=true]
