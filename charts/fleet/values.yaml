# Children are this same chart with `child` set. ci/ tells them where it is served from.
child: ""
source: {}
argocd: {namespace: argocd, account: argocd-application-controller}
# A child for each: a cluster's name, or its server.
destinations: []
# Cluster Secrets, each with a login that must never be used.
declared: []
# Adds a set with this generator: `clusters` for those labelled tier=edge, or `list`.
generator: ""
# The child that lacks its Secret.
broken: ""
