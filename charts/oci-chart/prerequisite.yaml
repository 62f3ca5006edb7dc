apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: first, namespace: "@argocd@"}
spec:
  project: default
  source:
    repoURL: registry.example.invalid/charts
    chart: required-value
    targetRevision: 1.0.0
    helm:
      valuesObject: {domain: first.example}
  destination: {server: "https://kubernetes.default.svc", namespace: default}
  syncPolicy: {automated: {}}
