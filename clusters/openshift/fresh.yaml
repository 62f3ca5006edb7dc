# What a new OpenShift cluster holds. @version@ is its release, and @apps@ the domain of its Routes.
namespaces: [openshift, openshift-config, openshift-marketplace, openshift-monitoring, openshift-operators]
# Left out for a chart that is known not to name them, because each namespace slows every start.
rareNamespaces: [openshift-apiserver, openshift-apiserver-operator, openshift-authentication, openshift-authentication-operator,
  openshift-cloud-controller-manager, openshift-cloud-controller-manager-operator, openshift-cloud-credential-operator,
  openshift-cloud-network-config-controller, openshift-cluster-csi-drivers, openshift-cluster-machine-approver,
  openshift-cluster-node-tuning-operator, openshift-cluster-samples-operator, openshift-cluster-storage-operator,
  openshift-cluster-version, openshift-config-managed, openshift-config-operator, openshift-console, openshift-console-operator,
  openshift-console-user-settings, openshift-controller-manager, openshift-controller-manager-operator, openshift-dns,
  openshift-dns-operator, openshift-etcd, openshift-etcd-operator, openshift-host-network, openshift-image-registry, openshift-infra,
  openshift-ingress, openshift-ingress-canary, openshift-ingress-operator, openshift-insights, openshift-kube-apiserver,
  openshift-kube-apiserver-operator, openshift-kube-controller-manager, openshift-kube-controller-manager-operator,
  openshift-kube-scheduler, openshift-kube-scheduler-operator, openshift-kube-storage-version-migrator,
  openshift-kube-storage-version-migrator-operator, openshift-machine-api, openshift-machine-config-operator, openshift-multus,
  openshift-network-diagnostics, openshift-network-operator, openshift-node, openshift-oauth-apiserver,
  openshift-operator-lifecycle-manager, openshift-ovn-kubernetes, openshift-route-controller-manager, openshift-service-ca,
  openshift-service-ca-operator, openshift-user-workload-monitoring]
# A disconnected cluster has none.
catalogs: [redhat-operators, certified-operators, community-operators, redhat-marketplace]
# An object of a rare kind comes with its definition.
objects:
  - {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: global-operators, namespace: openshift-operators}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: pull-secret, namespace: openshift-config}
    type: kubernetes.io/dockerconfigjson
    stringData: {.dockerconfigjson: "{}"}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: openshift-user-critical}, value: 1000000000}
  - apiVersion: &config config.openshift.io/v1
    kind: ClusterVersion
    metadata: {name: version}
    spec: {clusterID: 00000000-0000-4000-8000-000000000000}
    status: {desired: {version: "@version@"}, history: [{state: Completed, version: "@version@"}]}
  - apiVersion: *config
    kind: Infrastructure
    metadata: &only {name: cluster}
    spec: {platformSpec: {type: None}}
    status: {platform: None, platformStatus: {type: None}, infrastructureName: syncproof, controlPlaneTopology: HighlyAvailable,
      infrastructureTopology: HighlyAvailable, apiServerURL: "https://api.syncproof.test:6443"}
  - {apiVersion: *config, kind: Ingress, metadata: *only, spec: {domain: "@apps@"}}
  - {apiVersion: *config, kind: Scheduler, metadata: *only, spec: {mastersSchedulable: false}}
  - {apiVersion: *config, kind: DNS, metadata: *only, spec: {baseDomain: syncproof.test}}
  - {apiVersion: *config, kind: Network, metadata: *only, spec: {networkType: OVNKubernetes}}
  - {apiVersion: *config, kind: APIServer, metadata: *only, spec: {}}
  - {apiVersion: *config, kind: OAuth, metadata: *only, spec: {}}
  - {apiVersion: *config, kind: OperatorHub, metadata: *only, spec: {}}
  - {apiVersion: *config, kind: Proxy, metadata: *only, spec: {}}
# The ClusterRoles that charts most often bind, each with the rules that matter here.
roles:
  cluster-reader:
    - {apiGroups: [""], verbs: &read [get, list, watch], resources: [namespaces, nodes, pods, pods/log, services, endpoints, configmaps,
      events, serviceaccounts, persistentvolumes, persistentvolumeclaims, replicationcontrollers, resourcequotas, limitranges]}
    - {verbs: *read, resources: ["*"], apiGroups: [apps, batch, autoscaling, policy, networking.k8s.io, storage.k8s.io,
      rbac.authorization.k8s.io, apiextensions.k8s.io, config.openshift.io, route.openshift.io, security.openshift.io, operators.coreos.com]}
  cluster-monitoring-view:
    - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  monitoring-edit:
    - {apiGroups: [monitoring.coreos.com], resources: [servicemonitors, podmonitors, prometheusrules], verbs: ["*"]}
  system:image-puller:
    - {apiGroups: [image.openshift.io], resources: [imagestreams/layers], verbs: [get]}
  system:image-builder:
    - {apiGroups: [image.openshift.io], resources: [imagestreams/layers], verbs: [get, update]}
