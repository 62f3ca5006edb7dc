# Children are this same chart with `child` set. ci/ tells them where it is served from.
child: ""
source: {}
argocd: {namespace: argocd, account: argocd-application-controller}
# slow: needs 15 s. invalid: has a Service that cannot be applied. quick: has no trouble.
first: slow
