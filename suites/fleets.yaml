# Children on other clusters, sent there by the hub's Argo CD or by ACM.
version: 1
defaults: {nightly: true, subject: ../charts/fleet, values: [../charts/fleet/ci/served-values.yaml], timeout: 3m}
scenarios:
  - name: equal-names
    set: ["destinations={in-cluster,north,https://south.example.invalid}"]
    modes: [gated]
    steps:
      - install
      - settle
      - assert: {eventually: {object: Deployment/edge/gateway, has: {status: {readyReplicas: 1}}}}
      - resync
      - delete
    expect: {mentions: ["these clusters exist, can be reached, and start empty: north, south.example.invalid"]}
  - name: one-cluster-lacks-it
    set: ["destinations={in-cluster,north}", broken=north]
    modes: [gated]
    expect: {findings: [deadlock], mentions: ["on cluster north, Secret/edge/login does not exist"]}
  - name: steps-on-a-spoke
    set: ["destinations={north}"]
    keepUid: [Deployment/edge/gateway]
    steps:
      - install
      - edit: {object: Deployment/edge/gateway, patch: {spec: {template: {spec: {terminationGracePeriodSeconds: 9}}}}, expect: healed}
      - resync
      - assert: {eventually: {object: Application/gateway-0, where: "object.status.resources.size() == 2"}}
  - name: a-stub-may-bring-it
    set: ["destinations={north,north}", broken=north]
    stubChildren: [gateway-0]
    expect: {verdict: inconclusive, mentions: [the stubbed child Application/argocd/gateway-0 may bring it]}
  - {name: declared, set: ["declared={north}", generator=clusters]}
  - {name: named-by-a-set, set: [generator=list], expect: {mentions: ["start empty: east, west"]}}
  - name: given
    set: [generator=clusters, broken=south]
    clusters: ["north,tier=edge", "south,tier=core"]
  - {name: not-given, set: ["destinations={south}"], clusters: [north], expect: {findings: [sync-failed], mentions: [south]}}
  - name: openshift-spoke
    set: ["destinations={north}"]
    modes: [openshift]
    expect: {mentions: ["on cluster north, "]}
  - {name: idle-spoke, set: ["destinations={in-cluster}"], clusters: [north], expect: {mentions: [no Application went to the cluster north]}}
  - {name: old-argocd, set: ["declared={north}", generator=clusters], argocd: ["2.12"], expect: {verdict: inconclusive, mentions: [2.13 or later]}}
---
defaults:
  nightly: true
  subject: ../charts/placed-policy
  values: [../charts/placed-policy/ci/served-values.yaml]
  modes: [acm]
  clusters: ["north,tier=edge"]
  timeout: 3m
scenarios:
  # The chart that is refused in `acm-less` converges where a Policy has granted the right first.
  - name: policy-grants
    steps:
      - install
      - assert: {eventually: {object: Application/spoke-root, has: {metadata: {labels: {stage: canary, domain: apps.syncproof.test}}}}}
    expect: {mentions: ["on cluster north, "]}
  - name: policy-grants-nothing
    set: [grants=false]
    expect: {findings: [forbidden], mentions: ["on cluster north, ", ServiceAccount/imperative/runner]}
  - {name: policy-reads-nothing, set: [settings=absent], expect: {findings: [unhealthy], mentions: [NonCompliant, absent]}}
  - {name: policy-unbound, set: [bound=false], clusters: [], expect: {findings: [unhealthy], mentions: [no PlacementBinding]}}
  - {name: policy-selects-nothing, clusters: [], expect: {mentions: [these Policies created nothing]}}
