# OpenShift's common APIs, with any fields accepted and nothing behind them.
# `status` is what a stub's objects are given, so that Argo CD's own health checks pass.
# `admin` marks those that OpenShift lets a namespace's administrator write.
- kind: Route
  api: route.openshift.io/v1
  plural: routes
  admin: true
  status: {ingress: [{host: stub.syncproof.test, conditions: [{type: Admitted, status: "True"}]}]}
- kind: Subscription
  api: operators.coreos.com/v1alpha1
  plural: subscriptions
  admin: true
  status: {state: AtLatestKnown, conditions: [{type: CatalogSourcesUnhealthy, status: "False", reason: Stub, message: stub}]}
- {kind: OperatorGroup, api: operators.coreos.com/v1, plural: operatorgroups}
- {kind: CatalogSource, api: operators.coreos.com/v1alpha1, plural: catalogsources}
- {kind: ClusterServiceVersion, api: operators.coreos.com/v1alpha1, plural: clusterserviceversions}
- {kind: InstallPlan, api: operators.coreos.com/v1alpha1, plural: installplans}
- kind: ArgoCD
  api: argoproj.io/v1beta1
  also: [v1alpha1]
  plural: argocds
  status: {phase: Available, applicationController: Running, redis: Running, repo: Running, server: Running}
- {kind: ConsoleLink, api: console.openshift.io/v1, plural: consolelinks, cluster: true}
- {kind: ConsoleNotification, api: console.openshift.io/v1, plural: consolenotifications, cluster: true}
- {kind: ConsolePlugin, api: console.openshift.io/v1, plural: consoleplugins, cluster: true}
- {kind: SecurityContextConstraints, api: security.openshift.io/v1, plural: securitycontextconstraints, cluster: true}
- {kind: ClusterVersion, api: config.openshift.io/v1, plural: clusterversions, cluster: true}
- {kind: Scheduler, api: config.openshift.io/v1, plural: schedulers, cluster: true}
- {kind: Group, api: user.openshift.io/v1, plural: groups, cluster: true}
- {kind: BuildConfig, api: build.openshift.io/v1, plural: buildconfigs, admin: true}
- {kind: ImageStream, api: image.openshift.io/v1, plural: imagestreams, admin: true}
- {kind: ServiceMonitor, api: monitoring.coreos.com/v1, plural: servicemonitors}
- {kind: PodMonitor, api: monitoring.coreos.com/v1, plural: podmonitors}
- {kind: PrometheusRule, api: monitoring.coreos.com/v1, plural: prometheusrules}
