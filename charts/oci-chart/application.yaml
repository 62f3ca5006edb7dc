apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: oci-chart
# No automated sync, so the harness starts one.
spec:
  project: shop
  source:
    repoURL: registry.example.invalid/charts
    chart: required-value
    targetRevision: 1.0.0
    helm:
      valuesObject: {domain: oci.example}
  destination: {server: "https://kubernetes.default.svc", namespace: default}
