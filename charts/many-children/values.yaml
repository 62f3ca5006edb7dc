# Children are this same chart with `child` set. ci/ tells them where it is served from.
child: ""
source: {}
argocd: {namespace: argocd, account: argocd-application-controller}
children: 5
# The children are dealt out to the hub and this many spokes.
spokes: 0
