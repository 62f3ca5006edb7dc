# Features that a stock Argo CD has switched off, and the subjects of the fault grid.
version: 1
defaults:
  nightly: true
  subject: ../charts/rolling-sync
  values: [../charts/rolling-sync/ci/served-values.yaml]
  timeout: 2m
scenarios:
  - name: rolling-sync
    expect: {findings: [deadlock], mentions: [Secret/rolling-sync/broker, in an earlier step of the RollingSync]}
  - name: rolling-sync-in-waves
    set: [waves=true]
    expect: {findings: [deadlock], mentions: [Secret/rolling-sync/broker, in an earlier step of the RollingSync]}
  - name: rolling-sync-fixed
    set: ["steps={settings,web}"]
    expect: {mentions: [--enable-progressive-syncs]}
  - name: rolling-sync-unselected
    set: ["steps={settings}"]
    expect: {verdict: inconclusive, mentions: [no step of the RollingSync selects it, --stub-child web]}
  - {name: rolling-sync-stubbed, set: ["steps={settings}"], stubChildren: [web]}
---
defaults:
  nightly: true
  subject: ../charts/hydrated-child
  values: [../charts/hydrated-child/ci/served-values.yaml]
  timeout: 2m
scenarios:
  - name: hydrator
    set: [children.till=other]
    modes: [gated+disconnected]
    steps: [install, settle, assert: {always: {object: ConfigMap/other}}]
    expect: {mentions: [hydrator.enabled]}
  - {name: hydrator-staged, set: [staged=true], expect: {mentions: [promoted from]}}
  - {name: hydrator-faulty, set: [children.shop=faulty], expect: {findings: [sync-failed], mentions: [Service/hydrated-child/web]}}
  - {name: hydrator-no-dry-folder, set: [children.shop=absent], expect: {findings: [render-error], mentions: [dry/absent]}}
  - name: hydrator-switched-off
    controllerEnv: [ARGOCD_HYDRATOR_ENABLED=false]
    expect: {verdict: inconclusive, mentions: [has a `sourceHydrator`, --stub-child shop]}
  - {name: hydrator-stubbed, stubChildren: [shop]}
  - {name: hydrator-root, subject: ../charts/hydrated-child/application.yaml, values: []}
---
# The verdicts that the fault grid takes to be true.
defaults:
  nightly: true
  subject: ../charts/every-server
  values: [../charts/every-server/ci/served-values.yaml]
  steps: [install, settle]
  timeout: 2m
scenarios:
  - {name: every-server}
  - {name: every-server-deadlock, set: [fault=deadlock], expect: {findings: [deadlock]}}
  - {name: every-server-drift, set: [fault=drift], expect: {findings: [drift]}}
