# Children are this same chart with `child` set. ci/ tells them where it is served from.
child: ""
source: {}
regions: [{region: north}, {region: south}]
argocd: {namespace: argocd, account: argocd-application-controller}
