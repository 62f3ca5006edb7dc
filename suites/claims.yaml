# Subjects that end Synced and Healthy, and still break a claim.
version: 1
defaults:
  nightly: true
  subject: ../charts/left-out
  steps: [install]
  timeout: 2m
scenarios:
  - {name: all-applied, steps: [], expect: {mentions: [a second sync changed nothing]}}
  - name: excluded-kind
    set: [fault=excluded-kind]
    expect: {findings: [not-applied], converges: true, mentions: [Lease/left-out/ledger]}
  - name: unknown-hook
    set: [fault=unknown-hook]
    expect: {findings: [not-applied], mentions: ["no hook called `Presync`"]}
  - name: unknown-helm-hook
    set: [fault=unknown-helm-hook]
    expect: {findings: [not-applied], mentions: ["`helm.sh/hook: pre-instal`"]}
  - name: unknown-field
    set: [fault=unknown-field]
    expect: {findings: [not-applied], mentions: ["spec.ports[0].targetport of Service/left-out/ledger"]}
  - name: two-copies
    set: [fault=two-copies]
    expect: {findings: [not-applied], mentions: [ConfigMap/left-out/settings, rendered twice]}
  # The second sync of the default steps runs the hook, and must not hide that the upgrade did not.
  - name: only-a-hook-changed
    steps: []
    upgradeFrom: ../charts/left-out
    upgradeFromValues: &old [../charts/left-out/old-values.yaml]
    expect: {findings: [not-applied], mentions: [Job/left-out/migrate, has not run again]}
  - {name: hook-changed-with-a-resource, set: [fixed=true], upgradeFrom: ../charts/left-out, upgradeFromValues: *old}
  - name: assertion-before-upgrade
    upgradeFrom: ../charts/left-out
    steps: [install, assert: {always: {object: ConfigMap/settings, has: {data: {region: south}}}}, upgrade]
    expect: {findings: [assertion-failed]}
  - name: assertions-that-cannot-fail
    steps:
      - install
      - assert: {never: {object: ConfigMap/setings, has: {data: {region: north}}}}
      - assert: {never: {object: Configmap/settings}}
    expect: {verdict: inconclusive, mentions: [no object was ever called ConfigMap/setings, has no kind Configmap]}
  - name: idle-settings
    stubChildren: [vault]
    keepUid: [Service/ledger]
    rootSpec: {syncPolicy: {retri: {limit: 1}}}
    repoAliases: [https://git.example.invalid/unused=../charts/overlay]
    expect:
      verdict: inconclusive
      mentions: [--stub-child vault names no child, --keep-uid had no effect, spec.syncPolicy.retri.limit, nothing read the --repo-alias]
---
defaults:
  nightly: true
  subject: ../charts/hooked-state
  timeout: 2m
scenarios:
  - {name: state-kept, nightly: false}
  - name: namespace-as-hook
    set: [fault=namespace]
    expect: {findings: [data-loss], mentions: [Namespace/archive, "went with it: ConfigMap/archive/index"]}
  - name: definition-as-hook
    set: [fault=definition]
    argocdCm: ../charts/hooked-state/argocd-cm.yaml
    expect: {findings: [data-loss], mentions: [every object of its kind is lost]}
  - name: random-hook
    set: [fault=random-secret]
    expect: {findings: [drift], mentions: [data.key of the hook Secret/hooked-state/seal]}
  - name: spent-hook
    set: [fault=spent-secret]
    steps: [install]
    expect: {findings: [pod-refused], mentions: [CronJob/hooked-state/sealer, not there between syncs]}
  - name: ignored-but-written
    subject: ../charts/random-token
    rootSpec: {ignoreDifferences: [{kind: Secret, name: session, jsonPointers: [/data/token]}]}
    steps: [install, settle, resync]
    expect: {findings: [drift], mentions: [a second sync changed data.token, RespectIgnoreDifferences]}
---
defaults:
  nightly: true
  subject: ../charts/refused-pods
  steps: [install]
  timeout: 2m
scenarios:
  - {name: pods-admitted}
  - name: root-user
    set: [fault=root]
    expect: {findings: [pod-refused], mentions: [Deployment/guarded/portal, non-root policy]}
  - name: privileged-cron-job
    set: [fault=privileged-cron-job]
    expect: {findings: [pod-refused], converges: true, mentions: [CronJob/guarded/trim, violates PodSecurity]}
  # Self-heal does not remove a field that the manifest leaves out, so the edit survives and the pods do not start.
  - name: last-edit-breaks-it
    steps: [install, edit: {object: Deployment/portal, patch: {spec: {template: {spec: {serviceAccountName: nobody}}}}}]
    expect: {findings: [deadlock], mentions: [ServiceAccount/guarded/nobody]}
  - name: edit-without-self-heal
    rootSpec: {syncPolicy: {automated: {selfHeal: false}}}
    steps: [install, edit: {object: CronJob/trim, patch: {spec: {schedule: "0 4 29 2 *"}}, hold: 2s}, settle]

  - name: no-children
    subject: ../charts/generated-children
    values: &none [../charts/generated-children/ci/served-values.yaml, ../charts/generated-children/no-regions.yaml]
    expect: {verdict: inconclusive, mentions: [generates no Application, --stub-child regions]}
  - {name: no-children-on-purpose, subject: ../charts/generated-children, values: *none, stubChildren: [regions]}

  - name: allowed-stall
    subject: ../charts/late-secret
    allow: [{code: deadlock, reason: known}]
    expect: {verdict: fail, converges: false, mentions: [deadlock (known)]}
  - name: allowance-of-another-fight
    subject: ../charts/random-token
    steps: [install, settle]
    allow: [{code: shared-resource, reason: known}, {code: drift, message: replicas, reason: known}]
    expect: {findings: [drift]}
  - name: terminate-after-a-refusal
    subject: ../charts/late-rights/faulty
    values: [../charts/late-rights/faulty/ci/served-values.yaml]
    modes: [gated+acm-less]
    steps: [install, terminate, resync]
    expect: {findings: [forbidden], converges: true, mentions: ["before `terminate`, deadlock"]}
---
defaults:
  nightly: true
  subject: ../charts/short-lived
  timeout: 2m
scenarios:
  - name: stays-up
    expect: {mentions: [the containers were watched for], except: &simulated [{provider: local, mentions: [which did not run]}]}
  - name: killed-by-its-probe
    set: [fault=probe]
    expect: {findings: [unhealthy], mentions: [failed its liveness probe], except: *simulated}
  - name: exits-later
    set: [fault=exit]
    expect: {findings: [unhealthy], mentions: [last with code 4], except: *simulated}
  - name: fights-later
    set: [fault=fight]
    expect: {findings: [drift], mentions: [data.level of ConfigMap/short-lived/tuning], except: *simulated}
