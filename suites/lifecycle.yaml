# Beyond the first install: settling, upgrades, edits and deletion.
version: 1
defaults:
  nightly: true
  timeout: 2m
scenarios:
  - subject: ../charts/random-token
    expect: {findings: [drift], mentions: [data.token of Secret/random-token/session, different on each render, /data/token]}
  - {name: random-token-given, subject: ../charts/random-token, set: [token=chosen-by-the-user]}
  - name: random-token-ignored
    subject: ../charts/random-token
    rootSpec: {ignoreDifferences: [{kind: Secret, name: session, jsonPointers: [/data/token]}]}

  - subject: ../charts/pinned-replicas
    expect: {findings: [drift], mentions: [spec.replicas, kube-controller-manager]}
  - {name: pinned-replicas-fixed, subject: ../charts/pinned-replicas, set: [fixed=true]}

  - subject: ../charts/expiring-job
    expect: {findings: [drift], mentions: [ttlSecondsAfterFinished]}
  - {name: expiring-job-fixed, subject: ../charts/expiring-job, set: [fixed=true]}

  - subject: ../charts/two-owners
    values: &served [../charts/two-owners/ci/served-values.yaml]
    expect: {findings: [shared-resource], mentions: [ConfigMap/two-owners/common]}
  - name: two-owners-allowed
    subject: ../charts/two-owners
    values: *served
    allow: [{code: shared-resource, object: ConfigMap/common, reason: accepted}]
    expect: {converges: true, mentions: [shared-resource (accepted)]}
  - {name: two-owners-fixed, subject: ../charts/two-owners, values: *served, set: [fixed=true]}

  - subject: ../charts/new-selector
    set: [tier=front]
    upgradeFrom: ../charts/new-selector
    upgradeFromValues: [../charts/new-selector/old-values.yaml]
    expect: {findings: [immutable-field], mentions: [spec.selector of Deployment/new-selector/login]}
  - name: same-selector
    subject: ../charts/new-selector
    upgradeFrom: ../charts/new-selector
    upgradeFromValues: [../charts/new-selector/old-values.yaml]
    keepUid: [Deployment/login]
  - name: renamed-claim
    subject: ../charts/early-claim
    set: [fixed=true]
    upgradeFrom: ../charts/early-claim
    upgradeFromValues: [../charts/early-claim/old-values.yaml]
    expect: {findings: [data-loss], mentions: [its data is lost]}
  - name: grown-claim
    subject: ../charts/early-claim
    set: [fixed=true, claim=uploads, size=3Mi]
    upgradeFrom: ../charts/early-claim
    upgradeFromValues: [../charts/early-claim/old-values.yaml]
    expect: {mentions: [cannot grow a volume]}
  - name: shrunk-claim
    subject: ../charts/early-claim
    set: [fixed=true, claim=uploads, size=1Mi]
    upgradeFrom: ../charts/early-claim
    upgradeFromValues: [../charts/early-claim/old-values.yaml]
    expect: {findings: [immutable-field], mentions: [spec.resources.requests.storage of PersistentVolumeClaim]}
  - name: old-version-is-broken
    subject: ../charts/one-deployment
    upgradeFrom: ../charts/late-secret
    expect: {verdict: inconclusive, mentions: [the upgrade was not tried]}

  - subject: ../charts/orphaned-finalizer
    steps: [install, delete]
    expect: {findings: [delete-stuck], mentions: [syncproof.test/clean-up]}
  - {name: orphaned-finalizer-fixed, subject: ../charts/orphaned-finalizer, set: [fixed=true], steps: [install, delete]}

  - name: edits
    subject: ../charts/orphaned-finalizer
    set: [fixed=true]
    steps:
      - install
      - edit: {object: ConfigMap/tenant, patch: {data: {note: mine}}}
      - edit: {object: ConfigMap/tenant, patch: {data: {plan: free}}, expect: healed}
      - assert: {always: {object: ConfigMap/tenant, where: size(object.data) >= 1}}
  - name: edit-meets-self-heal
    subject: ../charts/orphaned-finalizer
    set: [fixed=true]
    steps:
      - install
      - edit: {object: ConfigMap/tenant, patch: {data: {plan: free}}, hold: 20s}
      - assert: {always: {object: ConfigMap/tenant, has: {data: {plan: basic}}}}
    expect: {findings: [edit-reverted, assertion-failed], mentions: [argocd-application-controller undid, '+ data.plan: "free"']}
---
# A Job cannot be changed (konstructio/kubefirst#2264). Plain YAML, not a chart.
defaults:
  nightly: true
  namespace: immutable-job
  timeout: 2m
scenarios:
  - name: job-changed
    subject: ../charts/immutable-job/changed
    upgradeFrom: ../charts/immutable-job/first
    expect: {findings: [immutable-field], mentions: [spec.template of Job/immutable-job/wait]}
  - name: job-replaced-with-all
    subject: ../charts/immutable-job/first
    syncOptions: [Replace=true]
    steps: [install, resync]
    expect: {findings: [immutable-field]}
  - name: job-forced-alone
    subject: ../charts/immutable-job/forced
    upgradeFrom: ../charts/immutable-job/first
    steps: [install, upgrade, resync]
    keepUid: [ServiceAccount/waiter, RoleBinding/waiter]
    expect: {mentions: [the upgrade recreated Job/immutable-job/wait, the resync recreated Job/immutable-job/wait]}
---
# A reconciler wipes an administrator's setting (redhat-developer/gitops-operator#572). It has to really run.
defaults:
  nightly: true
  subject: ../charts/node-placement
  timeout: 1m
  expect:
    except: &needs-containers [{provider: local, verdict: inconclusive}]
scenarios:
  - name: placement-wiped
    steps: &edited [install, edit: {object: Instance/main, patch: {spec: {nodePlacement: gpu}}, hold: 8s}]
    expect: {findings: [edit-reverted], mentions: ["node-placement:reconciler undid"], except: *needs-containers}
  - name: placement-kept
    set: [fixed=true]
    steps: *edited
  - name: placement-own-value-removed
    set: [fixed=true, placement=infra]
    steps:
      - install
      - assert: {eventually: {object: Instance/main, has: {spec: {nodePlacement: infra}}}}
      - apply: ../charts/node-placement/hand-over.yaml
      - assert: {eventually: {object: Instance/main, has: {spec: {nodePlacement: null}}}}
  - name: placement-replaced-during-hand-over
    set: [fixed=true, placement=infra]
    steps:
      - install
      - edit: {object: Instance/main, patch: {spec: {nodePlacement: gpu}}}
      - apply: ../charts/node-placement/hand-over.yaml
      - assert: {eventually: {object: Instance/main, has: {metadata: {annotations: {written: ""}}, spec: {nodePlacement: gpu}}}}
