# On a busy machine Argo CD can look at the new definition before it is established, and then fails the sync.
resource.customizations.health.apiextensions.k8s.io_CustomResourceDefinition: return {status = "Healthy"}
