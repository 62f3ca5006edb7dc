# First installs that fail outright, and every kind of subject.
version: 1
defaults:
  nightly: true
  steps: [install]
  timeout: 2m
scenarios:
  - {subject: ../charts/one-deployment, steps: [install, settle, resync, delete]}
  - subject: ../charts/everyday
    steps: [install, settle, delete]
    expect: {mentions: [left behind after the delete]}

  - subject: ../charts/big-config
    verifyAdvice: true
    expect: {findings: [sync-failed], advicePasses: true, mentions: [ConfigMap/big-config/dashboards, ServerSideApply]}
  - {name: big-config-fixed, subject: ../charts/big-config, set: [fixed=true]}

  - subject: ../charts/undefined-kind
    expect: {findings: [sync-failed], mentions: [Backup/undefined-kind/nightly, --prerequisite]}
  - {name: undefined-kind-supplied, subject: ../charts/undefined-kind, prerequisites: [../charts/undefined-kind/definition.yaml]}

  - subject: ../charts/crash-loop
    timeout: 40s
    simulate: [{workload: Deployment/api, fails: true}]
    expect:
      findings: [unhealthy]
      mentions: ["log: no database is configured"]
      except: [{provider: local, findings: [unhealthy]}]
  - {name: crash-loop-fixed, subject: ../charts/crash-loop, set: [fixed=true]}

  - subject: ../charts/required-value
    expect: {findings: [render-error], mentions: [set a domain]}
  - {name: required-value-given, subject: ../charts/required-value, set: [domain=shop.example]}
  - name: empty-root
    subject: ../charts/required-value
    set: [enabled=false]
    expect: {findings: [render-error], mentions: [renders nothing]}

  - name: least-rules
    subject: ../charts/one-deployment
    modes: [acm-less]
    verifyAdvice: true
    expect: {findings: [forbidden, sync-failed], advicePasses: true, mentions: [--managed-namespace, "kind: RoleBinding"]}
  - {name: managed-namespace, subject: ../charts/one-deployment, modes: [acm-less], managedNamespace: true}
  - {name: namespace-scoped, subject: ../charts/one-deployment, rights: namespace-scoped, managedNamespace: true}
  - name: namespace-scoped-unlabelled
    subject: ../charts/one-deployment
    rights: namespace-scoped
    expect: {findings: [sync-failed], mentions: [--managed-namespace]}

  # The oldest release differs most in its flags and in how it caches renders.
  - {name: oldest-argo-cd, subject: ../charts/one-deployment, argocd: ["2.12"], steps: [install, settle]}

  - name: application-as-prerequisite
    subject: ../charts/overlay
    repoAliases: [oci://registry.example.invalid/charts=../charts/required-value]
    prerequisites: [../charts/oci-chart/prerequisite.yaml]
    steps: [install, assert: {always: {object: ConfigMap/settings, has: {data: {domain: first.example}}}}]
  - {name: chart-as-prerequisite, subject: ../charts/overlay, prerequisites: [../charts/one-deployment],
    steps: [install, assert: {always: {object: Namespace/one-deployment}}]}

  - {name: kustomize, subject: ../charts/overlay}
  - name: application-set
    subject: ../charts/generated-children
    steps: [install, assert: {eventually: {object: ConfigMap/south}}]
  - subject: ../charts/oci-chart/application.yaml
    repoAliases: [oci://registry.example.invalid/charts=../charts/required-value]
    steps:
      - install
      - assert: {always: {object: ConfigMap/settings, has: {data: {domain: oci.example}}}}

  - subject: ../charts/openshift-apis
    modes: [gated+openshift]
    stubChildren: [vau*]
  - name: openshift-apis-unstubbed-child
    subject: ../charts/openshift-apis
    modes: [openshift]
    expect: {verdict: inconclusive, mentions: [an SSH URL, --stub-child vault]}
