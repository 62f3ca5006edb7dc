# `main` exists wherever this is served, and no other branch does.
branch: main
# The folder of branch/ that the child syncs.
folder: sound
# Adds a Deployment that mounts the Secret `broker`. Only the child could make that.
consumer: false
# Adds an object that the API server rejects.
invalid: false
source: {}
argocd: {namespace: argocd}
