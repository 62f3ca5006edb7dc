# Stalls that are proved by asking what can still move. None may wait out its bound.
version: 1
defaults:
  nightly: true
  subject: ../charts/standstill
  steps: [install]
  timeout: 3m
scenarios:
  - {name: moving}
  - name: over-quota
    set: [fault=quota, replicas=2]
    expect: {findings: [pod-refused], mentions: [raise ResourceQuota/standstill/seats, "workload.yaml:"]}
  - {name: quota-that-clears, set: [fault=quota-clears], simulate: [{workload: Pod/warm-up, takes: 12s}]}
  - name: policy-refuses-pods
    set: [fault=pod-policy]
    expect: {findings: [pod-refused], mentions: [name an owner, ValidatingAdmissionPolicy/owned]}
  - name: policy-refuses-an-object
    set: [fault=object-policy]
    expect: {findings: [sync-failed], mentions: [name an owner, attempts failed the same way]}
  - name: contradictory-affinity
    set: [fault=contradiction, replicas=2]
    expect: {findings: [deadlock], mentions: [however many there are]}
  - name: unlisted-kind-of-stall
    set: [fault=no-parallelism]
    expect: {findings: [deadlock], mentions: [Job/standstill/seed, nothing is left that could move it]}
  - name: timer-after-the-bound
    set: [fault=slow-to-count]
    expect: {findings: [timeout], mentions: [minReadySeconds is due]}
  - name: producer-after-the-bound
    set: [fault=cron-secret]
    expect: {findings: [deadlock], mentions: [CronJob/standstill/rotate has the right, "CronJobs that never ran"]}
  - name: container-waits-for-a-later-hook
    set: [fault=waits-for-a-hook]
    expect: {findings: [deadlock], mentions: [container await, Move Job/standstill/migrate]}
  - {name: container-waits-for-an-earlier-hook, set: [fault=waits-in-time]}
  - name: hook-needs-a-later-service
    set: [fault=needs-a-later-service]
    expect:
      findings: [deadlock]
      mentions: [Service/standstill/database]
      except: [{provider: local, verdict: inconclusive, mentions: [names Service/standstill/database]}]
  - name: suspended-hook
    set: [fault=suspended-hook]
    expect: {findings: [deadlock], mentions: [Suspended=True]}
  - {name: skipped-object, set: [fault=skipped]}
  - name: claim-that-cannot-go
    set: [fault=claim-as-hook]
    steps: [install, resync]
    expect: {findings: [deadlock, data-loss], mentions: [while it is mounted by Deployment/standstill/web]}
  - name: follows-the-day
    set: [fault=dated]
    steps: [install, settle]
    expect: {findings: [drift], mentions: [data.made of ConfigMap/standstill/stamp]}
  - {name: follows-the-year, set: [fault=yearly], steps: [install, settle]}
  - name: nameless
    set: [fault=nameless]
    expect: {findings: [sync-failed], mentions: [Job/standstill/seed-, make it a hook]}
  - name: delete-hook-without-a-namespace
    set: [fault=farewell]
    steps: [install, delete]
    expect: {findings: [delete-stuck], mentions: [Job/annex/sign-off, Delete=false]}
  - {name: delete-hook-with-its-namespace, set: [fault=farewell-kept], steps: [install, delete]}
  - name: dropped-field
    set: [fault=dropped-field]
    steps: [install, settle]
    expect: {findings: [drift], mentions: [openAPIV3Schema.required, "definition.yaml:17"]}

  - name: unknown-storage-class
    set: [fault=storage-class]
    expect: {verdict: inconclusive, mentions: ['"metadata":{"name":"fast"}']}
  - name: storage-class-supplied
    set: [fault=storage-class]
    prerequisites:
      - >-
        {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast},
        provisioner: syncproof.test/host-path, volumeBindingMode: WaitForFirstConsumer}
  - name: unknown-node-label
    set: [fault=node-label]
    expect: {verdict: inconclusive, mentions: [If users' nodes have pool]}
---
defaults:
  nightly: true
  subject: ../charts/standstill
  nodes: 3
  timeout: 3m
scenarios:
  - name: too-few-nodes
    set: [fault=one-per-node, replicas=4]
    steps: [install]
    expect: {verdict: inconclusive, mentions: [--nodes 4]}
  - {name: enough-nodes, set: [fault=one-per-node, replicas=4], nodes: 4, steps: [install]}
  - name: rollout-with-nowhere-to-go
    set: [fault=one-per-node, replicas=3]
    steps: &upgrade [install, upgrade]
    upgradeFrom: ../charts/standstill
    upgradeFromValues: [../charts/standstill/old-values.yaml]
    expect: {findings: [deadlock], mentions: [cannot roll out, "maxUnavailable: 1"]}
  - name: rollout-that-makes-room
    set: [fault=gentle-rollout, replicas=3]
    steps: *upgrade
    upgradeFrom: ../charts/standstill
    upgradeFromValues: [../charts/standstill/old-values.yaml]
