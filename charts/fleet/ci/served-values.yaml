source: {repoURL: "@repo@", path: "@path@", targetRevision: "@revision@"}
argocd: {namespace: "@argocd@", account: "@controller@"}
