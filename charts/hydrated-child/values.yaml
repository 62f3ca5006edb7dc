# The folder of dry/ that each child renders. They come a wave apart.
children: {shop: sound}
# Hydrates to a staging branch, from which someone has to promote.
staged: false
source: {}
argocd: {namespace: argocd}
