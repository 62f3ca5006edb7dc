# What a hub with ACM serves, in the form of openshift.yaml.
# Policy has no `status` here on purpose: a made-up Compliant would hide that it created nothing.
- {kind: Policy, api: policy.open-cluster-management.io/v1, plural: policies, standIn: acm}
- {kind: PlacementBinding, api: policy.open-cluster-management.io/v1, plural: placementbindings, standIn: acm}
- {kind: PolicySet, api: policy.open-cluster-management.io/v1beta1, plural: policysets, standIn: acm}
- {kind: Placement, api: cluster.open-cluster-management.io/v1beta1, plural: placements, standIn: acm}
- {kind: PlacementRule, api: apps.open-cluster-management.io/v1, plural: placementrules, standIn: acm}
- {kind: ManagedCluster, api: cluster.open-cluster-management.io/v1, plural: managedclusters, cluster: true, standIn: acm}
- {kind: ManagedClusterSet, api: cluster.open-cluster-management.io/v1beta2, plural: managedclustersets, cluster: true, standIn: acm}
- {kind: ManagedClusterSetBinding, api: cluster.open-cluster-management.io/v1beta2, plural: managedclustersetbindings, standIn: acm}
# Spokes serve this one too, for `fromClusterClaim`.
- {kind: ClusterClaim, api: cluster.open-cluster-management.io/v1alpha1, plural: clusterclaims, cluster: true, standIn: acm}
- kind: MultiClusterHub
  api: operator.open-cluster-management.io/v1
  plural: multiclusterhubs
  status: {phase: Running, conditions: [{type: Complete, status: "True", reason: Stub, message: stub}]}

- kind: MultiClusterEngine
  api: multicluster.openshift.io/v1
  plural: multiclusterengines
  cluster: true
  rare: true
  status: {phase: Available, conditions: [{type: Available, status: "True", reason: Stub, message: stub}]}
- kind: MultiClusterObservability
  api: observability.open-cluster-management.io/v1beta2
  plural: multiclusterobservabilities
  cluster: true
  rare: true
  status: {conditions: [{type: Ready, status: "True", reason: Stub, message: stub}]}
- {kind: ConfigurationPolicy, api: policy.open-cluster-management.io/v1, plural: configurationpolicies, rare: true}
- {kind: OperatorPolicy, api: policy.open-cluster-management.io/v1beta1, plural: operatorpolicies, rare: true}
- {kind: CertificatePolicy, api: policy.open-cluster-management.io/v1, plural: certificatepolicies, rare: true}
- {kind: PolicyAutomation, api: policy.open-cluster-management.io/v1beta1, plural: policyautomations, rare: true}
- {kind: PlacementDecision, api: cluster.open-cluster-management.io/v1beta1, plural: placementdecisions, rare: true}
- {kind: ClusterCurator, api: cluster.open-cluster-management.io/v1beta1, plural: clustercurators, rare: true}
- {kind: GitOpsCluster, api: apps.open-cluster-management.io/v1beta1, plural: gitopsclusters, rare: true}
- {kind: Channel, api: apps.open-cluster-management.io/v1, plural: channels, rare: true}
- {kind: ManifestWork, api: work.open-cluster-management.io/v1, plural: manifestworks, rare: true}
- {kind: KlusterletAddonConfig, api: agent.open-cluster-management.io/v1, plural: klusterletaddonconfigs, rare: true}
- {kind: ManagedClusterAddOn, api: addon.open-cluster-management.io/v1alpha1, plural: managedclusteraddons, rare: true}
- {kind: ClusterManagementAddOn, api: addon.open-cluster-management.io/v1alpha1, plural: clustermanagementaddons, cluster: true, rare: true}
- {kind: AddOnDeploymentConfig, api: addon.open-cluster-management.io/v1alpha1, plural: addondeploymentconfigs, rare: true}
- {kind: ManagedServiceAccount, api: authentication.open-cluster-management.io/v1beta1, plural: managedserviceaccounts, rare: true}
- {kind: ClusterDeployment, api: hive.openshift.io/v1, plural: clusterdeployments, rare: true}
- {kind: ClusterPool, api: hive.openshift.io/v1, plural: clusterpools, rare: true}
- {kind: ClusterClaim, api: hive.openshift.io/v1, plural: clusterclaims, rare: true}
- {kind: ClusterImageSet, api: hive.openshift.io/v1, plural: clusterimagesets, cluster: true, rare: true}
- {kind: MachinePool, api: hive.openshift.io/v1, plural: machinepools, rare: true}
