apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: remote-child
spec:
  project: default
  sources:
    - repoURL: https://charts.example.invalid/stable
      chart: required-value
      targetRevision: 1.0.0
      helm: {valueFiles: [$settings/production.yaml]}
    - {repoURL: "https://git.example.invalid/team/settings.git", targetRevision: release-7, ref: settings}
  destination: {server: "https://kubernetes.default.svc", namespace: remote-child}
  syncPolicy:
    automated: {}
    syncOptions: [CreateNamespace=true]
