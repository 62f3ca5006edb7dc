# The spoke's root is charts/late-rights/faulty, served from beside this chart. ci/ says where that is.
source: {}
argocd: {namespace: argocd, account: argocd-application-controller}
grants: true
bound: true
# The ConfigMap that a hub template reads.
settings: fleet-settings
