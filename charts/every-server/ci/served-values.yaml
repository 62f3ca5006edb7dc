source: {repoURL: "@repo@", path: "@path@"}
argocd: {namespace: "@argocd@"}
