# `deadlock` shows in `install`, and `drift` only in `settle`.
fault: none
# The child is this same chart with `child` set. ci/ tells it where it is served from.
child: false
source: {}
argocd: {namespace: argocd}
