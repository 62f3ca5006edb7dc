apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: shop
spec: {to: {kind: Service, name: shop}}
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: shop
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: database
spec: {name: database, channel: stable, source: redhat-operators, sourceNamespace: openshift-marketplace}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: vault
  namespace: {{ .Values.argocd.namespace }}
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    repoURL: git@git.example.invalid:team/vault.git
    path: chart
    helm:
      valuesObject: {size: small}
  destination: {server: "https://kubernetes.default.svc", namespace: "{{ .Release.Namespace }}"}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
---
apiVersion: console.openshift.io/v1
kind: ConsoleLink
metadata:
  name: shop
  annotations: {argocd.argoproj.io/sync-wave: "1"}
spec: {text: Shop}
