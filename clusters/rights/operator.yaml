# What OpenShift GitOps 1.16 to 1.21 grants the controller of a cluster-scoped instance.
clusterRules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
  - {nonResourceURLs: ["*"], verbs: [get, list]}
  - apiGroups: [operators.coreos.com, operator.openshift.io, user.openshift.io, config.openshift.io, console.openshift.io,
      machine.openshift.io, machineconfiguration.openshift.io, rbac.authorization.k8s.io, storage.k8s.io]
    resources: ["*"]
    verbs: ["*"]
  - {apiGroups: [""], resources: [namespaces, persistentvolumeclaims, persistentvolumes, configmaps], verbs: ["*"]}
  - {apiGroups: [compliance.openshift.io], resources: [scansettingbindings], verbs: ["*"]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
namespaceRoles: [admin]
namespaceRules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: [monitoring.coreos.com], resources: ["*"], verbs: ["*"]}
  - {apiGroups: [argoproj.io], resources: [applications, applicationsets, appprojects, argocds], verbs: ["*"]}
