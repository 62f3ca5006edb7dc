# Children are this same chart with `child` set. ci/ tells them where it is served from.
child: ""
source: {}
argocd: {namespace: argocd}
# The child that each step selects. `settings` belongs first.
steps: [web, settings]
# Gives `web` a later wave, so that its sync never ends.
waves: false
