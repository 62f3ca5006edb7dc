# By name. Each may have: url, revision, path (its name), namespace, project, wave, manual, plugin.
children: {}
url: https://git.example.invalid/team/gitops
# Adds an ApplicationSet with a child for each folder of services/sound, none of which syncs by itself.
generated: false
# Adds the AppProject `teams`, open to Applications in these namespaces.
sourceNamespaces: []
argocd: {namespace: argocd}
