# The interim remedy needs no new chart, but it names one Argo CD instance.
extraBindings:
  - {name: early-admin, wave: -1, account: argocd-application-controller, namespace: argocd}
