# An OpenShift GitOps instance that is not listed in ARGOCD_CLUSTER_CONFIG_NAMESPACES.
namespaceScoped: true
namespaceRoles: [admin]
namespaceRules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: [monitoring.coreos.com], resources: ["*"], verbs: ["*"]}
  - {apiGroups: [argoproj.io], resources: [applications, applicationsets, appprojects, argocds], verbs: ["*"]}
