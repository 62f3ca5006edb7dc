argocd: {namespace: argocd}
