# The fields of each Argo CD resource's `spec`. The API server prunes any other, as it does upstream.
#
#   name!      required            name@3.1   known from that release on
#   [x]        list of x           "*": x     map of x
#   open       object of any shape any        value of any type
# Any other word that is not an OpenAPI type refers to an entry of this file.
strings: [string]
labels: {"*": string}
pairs: [{name!: string, value!: string}]
variables: [{name!: string, value!: string, code: boolean}]
destination: {name: string, namespace: string, server: string}
kinds: [{group!: string, kind!: string}]
namedKinds: [{group!: string, kind!: string, name@3.3: string}]

directory:
  {exclude: string, include: string, recurse: boolean, jsonnet: {extVars: variables, tlas: variables, libs: strings}}
helm:
  apiVersions@3.1: strings
  fileParameters: [{name: string, path: string}]
  ignoreMissingValueFiles: boolean
  kubeVersion@3.1: string
  namespace@3.1: string
  parameters: [{name: string, value: string, forceString: boolean}]
  passCredentials: boolean
  releaseName: string
  skipCrds: boolean
  skipSchemaValidation@3.1: boolean
  skipTests@3.1: boolean
  valueFiles: strings
  values: string
  valuesObject: open
  version: string
kustomize:
  apiVersions@3.1: strings
  commonAnnotations: labels
  commonAnnotationsEnvsubst: boolean
  commonLabels: labels
  components: strings
  forceCommonAnnotations: boolean
  forceCommonLabels: boolean
  ignoreMissingComponents@3.1: boolean
  images: strings
  kubeVersion@3.1: string
  labelIncludeTemplates@3.1: boolean
  labelWithoutSelector: boolean
  namePrefix: string
  nameSuffix: string
  namespace: string
  patches:
    - options: {"*": boolean}
      patch: string
      path: string
      target: {annotationSelector: string, group: string, kind: string, labelSelector: string, name: string,
        namespace: string, version: string}
  replicas: [{count!: any, name!: string}]
  version: string
plugin:
  {name: string, env: pairs, parameters: [{name: string, string: string, array: strings, map: labels}]}
source:
  {repoURL!: string, path: string, chart: string, targetRevision: string, ref: string, name@3.1: string,
    directory: directory, helm: helm, kustomize: kustomize, plugin: plugin}

Application:
  destination!: destination
  project!: string
  source: source
  sources: [source]
  sourceHydrator@3.1:
    drySource!: {path!: string, repoURL!: string, targetRevision!: string,
      directory@3.3: directory, helm@3.3: helm, kustomize@3.3: kustomize, plugin@3.3: plugin}
    syncSource!: {path!: string, targetBranch!: string}
    hydrateTo: {targetBranch!: string}
  ignoreDifferences:
    - {kind!: string, group: string, name: string, namespace: string,
      jqPathExpressions: strings, jsonPointers: strings, managedFieldsManagers: strings}
  info: pairs
  revisionHistoryLimit: integer
  syncPolicy:
    automated: {allowEmpty: boolean, enabled@3.1: boolean, prune: boolean, selfHeal: boolean}
    managedNamespaceMetadata: {annotations: labels, labels: labels}
    retry: {limit: integer, refresh@3.3: boolean, backoff: {duration: string, factor: integer, maxDuration: string}}
    syncOptions: strings

AppProject:
  clusterResourceBlacklist: namedKinds
  clusterResourceWhitelist: namedKinds
  namespaceResourceBlacklist: kinds
  namespaceResourceWhitelist: kinds
  description: string
  destinationServiceAccounts@3.1: [{defaultServiceAccount!: string, server!: string, namespace: string}]
  destinations: [destination]
  orphanedResources: {warn: boolean, ignore: [{group: string, kind: string, name: string}]}
  permitOnlyProjectScopedClusters: boolean
  roles:
    - {name!: string, description: string, groups: strings, policies: strings, jwtTokens: [{iat!: integer, exp: integer, id: string}]}
  signatureKeys: [{keyID!: string}]
  sourceNamespaces: strings
  sourceRepos: strings
  syncWindows:
    - {andOperator@3.1: boolean, applications: strings, clusters: strings, description@3.1: string, duration: string,
      kind: string, manualSync: boolean, namespaces: strings, schedule: string, timeZone: string}

ApplicationSet:
  generators!:
    - {clusterDecisionResource: open, clusters: open, git: open, list: open, matrix: open, merge: open, plugin: open,
      pullRequest: open, scmProvider: open, selector: open}
  template!:
    metadata!: {annotations: labels, finalizers: strings, labels: labels, name: string, namespace: string}
    spec!: Application
  applyNestedSelectors: boolean
  goTemplate: boolean
  goTemplateOptions: strings
  ignoreApplicationDifferences: [{jqPathExpressions: strings, jsonPointers: strings, name: string}]
  preservedFields: {annotations: strings, labels: strings}
  strategy:
    type: string
    deletionOrder@3.3: string
    rollingSync: {steps: [{maxUpdate: any, matchExpressions: [{key: string, operator: string, values: strings}]}]}
  syncPolicy: {applicationsSync: string, preserveResourcesOnDeletion: boolean}
  templatePatch: string
