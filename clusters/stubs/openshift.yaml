# OpenShift's common APIs. One with no schema in openshift/schemas.yaml accepts any fields.
# `status` is what its objects are given where no stand-in looks after them, so that Argo CD's own health checks pass.
# `admin` marks those that OpenShift lets a namespace's administrator write.
# `rare` ones are left out for a chart that is known not to use them, because every definition slows every start.
- kind: Route
  api: route.openshift.io/v1
  plural: routes
  admin: true
  standIn: routes
  status: {ingress: [{host: stub.syncproof.test, conditions: [{type: Admitted, status: "True"}]}]}
- kind: Subscription
  api: operators.coreos.com/v1alpha1
  plural: subscriptions
  admin: true
  standIn: olm
  status: {state: AtLatestKnown, conditions: [{type: CatalogSourcesUnhealthy, status: "False", reason: Stub, message: stub}]}
- {kind: OperatorGroup, api: operators.coreos.com/v1, also: [v1alpha2], plural: operatorgroups, standIn: olm}
- {kind: CatalogSource, api: operators.coreos.com/v1alpha1, plural: catalogsources, standIn: olm}
- {kind: ClusterServiceVersion, api: operators.coreos.com/v1alpha1, plural: clusterserviceversions, standIn: olm}
- {kind: InstallPlan, api: operators.coreos.com/v1alpha1, plural: installplans, standIn: olm}
- kind: ArgoCD
  api: argoproj.io/v1beta1
  also: [v1alpha1]
  plural: argocds
  status: {phase: Available, applicationController: Running, redis: Running, repo: Running, server: Running}
- {kind: SecurityContextConstraints, api: security.openshift.io/v1, plural: securitycontextconstraints, cluster: true, standIn: scc}
- {kind: ConsoleLink, api: console.openshift.io/v1, plural: consolelinks, cluster: true}
- {kind: ConsoleNotification, api: console.openshift.io/v1, plural: consolenotifications, cluster: true}
- {kind: ConsolePlugin, api: console.openshift.io/v1, plural: consoleplugins, cluster: true}
- {kind: ClusterVersion, api: config.openshift.io/v1, plural: clusterversions, cluster: true}
- {kind: Infrastructure, api: config.openshift.io/v1, plural: infrastructures, cluster: true}
- {kind: Ingress, api: config.openshift.io/v1, plural: ingresses, cluster: true}
- {kind: Scheduler, api: config.openshift.io/v1, plural: schedulers, cluster: true}
- {kind: Group, api: user.openshift.io/v1, plural: groups, cluster: true}
- {kind: BuildConfig, api: build.openshift.io/v1, plural: buildconfigs, admin: true}
- {kind: ImageStream, api: image.openshift.io/v1, plural: imagestreams, admin: true}
- {kind: DeploymentConfig, api: apps.openshift.io/v1, plural: deploymentconfigs, admin: true}
- {kind: Project, api: project.openshift.io/v1, plural: projects, cluster: true}
- {kind: ServiceMonitor, api: monitoring.coreos.com/v1, plural: servicemonitors}
- {kind: PodMonitor, api: monitoring.coreos.com/v1, plural: podmonitors}
- {kind: PrometheusRule, api: monitoring.coreos.com/v1, plural: prometheusrules}

- {kind: ImageDigestMirrorSet, api: config.openshift.io/v1, plural: imagedigestmirrorsets, cluster: true, standIn: mirror-sets, rare: true}
- {kind: ImageTagMirrorSet, api: config.openshift.io/v1, plural: imagetagmirrorsets, cluster: true, standIn: mirror-sets, rare: true}
- {kind: ImageContentSourcePolicy, api: operator.openshift.io/v1alpha1, plural: imagecontentsourcepolicies, cluster: true, standIn: mirror-sets, rare: true}
- {kind: APIServer, api: config.openshift.io/v1, plural: apiservers, cluster: true, rare: true}
- {kind: Authentication, api: config.openshift.io/v1, plural: authentications, cluster: true, rare: true}
- {kind: Console, api: config.openshift.io/v1, plural: consoles, cluster: true, rare: true}
- {kind: DNS, api: config.openshift.io/v1, plural: dnses, cluster: true, rare: true}
- {kind: FeatureGate, api: config.openshift.io/v1, plural: featuregates, cluster: true, rare: true}
- {kind: Image, api: config.openshift.io/v1, plural: images, cluster: true, rare: true}
- {kind: Network, api: config.openshift.io/v1, plural: networks, cluster: true, rare: true}
- {kind: OAuth, api: config.openshift.io/v1, plural: oauths, cluster: true, rare: true}
- {kind: OperatorHub, api: config.openshift.io/v1, plural: operatorhubs, cluster: true, rare: true}
- {kind: Project, api: config.openshift.io/v1, plural: projects, cluster: true, rare: true}
- {kind: Proxy, api: config.openshift.io/v1, plural: proxies, cluster: true, rare: true}
- {kind: Console, api: operator.openshift.io/v1, plural: consoles, cluster: true, rare: true}
- {kind: IngressController, api: operator.openshift.io/v1, plural: ingresscontrollers, rare: true}
- {kind: Config, api: imageregistry.operator.openshift.io/v1, plural: configs, cluster: true, rare: true}
- {kind: ConsoleCLIDownload, api: console.openshift.io/v1, plural: consoleclidownloads, cluster: true, rare: true}
- {kind: ConsoleExternalLogLink, api: console.openshift.io/v1, plural: consoleexternalloglinks, cluster: true, rare: true}
- {kind: ConsoleQuickStart, api: console.openshift.io/v1, plural: consolequickstarts, cluster: true, rare: true}
- {kind: ConsoleYAMLSample, api: console.openshift.io/v1, plural: consoleyamlsamples, cluster: true, rare: true}
- {kind: OAuthClient, api: oauth.openshift.io/v1, plural: oauthclients, cluster: true, rare: true}
- {kind: User, api: user.openshift.io/v1, plural: users, cluster: true, rare: true}
- {kind: Template, api: template.openshift.io/v1, plural: templates, admin: true, rare: true}
- {kind: ClusterResourceQuota, api: quota.openshift.io/v1, plural: clusterresourcequotas, cluster: true, rare: true}
- {kind: MachineSet, api: machine.openshift.io/v1beta1, plural: machinesets, rare: true}
- {kind: MachineConfig, api: machineconfiguration.openshift.io/v1, plural: machineconfigs, cluster: true, rare: true}
- {kind: MachineConfigPool, api: machineconfiguration.openshift.io/v1, plural: machineconfigpools, cluster: true, rare: true}
- {kind: KubeletConfig, api: machineconfiguration.openshift.io/v1, plural: kubeletconfigs, cluster: true, rare: true}
- {kind: CredentialsRequest, api: cloudcredential.openshift.io/v1, plural: credentialsrequests, rare: true}
- {kind: HelmChartRepository, api: helm.openshift.io/v1beta1, plural: helmchartrepositories, cluster: true, rare: true}
- {kind: Tuned, api: tuned.openshift.io/v1, plural: tuneds, rare: true}
- {kind: EgressFirewall, api: k8s.ovn.org/v1, plural: egressfirewalls, rare: true}
- {kind: NetworkAttachmentDefinition, api: k8s.cni.cncf.io/v1, plural: network-attachment-definitions, rare: true}
- {kind: AlertmanagerConfig, api: monitoring.coreos.com/v1beta1, also: [v1alpha1], plural: alertmanagerconfigs, rare: true}
- {kind: Probe, api: monitoring.coreos.com/v1, plural: probes, rare: true}
