# What the stand-ins for OpenShift refuse, write and install.
version: 1
defaults: {nightly: true, modes: [openshift], subject: ../charts/constrained, timeout: 2m}
scenarios:
  - name: assigned-user
    steps:
      - install
      - assert: {eventually: {object: Pod/worker-*, has: {metadata: {annotations: {openshift.io/scc: restricted-v2}}}}}
  - name: fixed-user
    set: [user=1001]
    verifyAdvice: true
    expect:
      findings: [pod-refused]
      advicePasses: true
      mentions: [unable to validate against any security context constraint, "containers[main].securityContext.runAsUser", use nonroot-v2]
  - {name: fixed-user-unconstrained, set: [user=1001], modes: [../charts/constrained/unconstrained.yaml]}
  - {name: fixed-user-in-an-exempt-namespace, set: [user=1001], namespace: default}
  - {name: granted, set: [user=1001, grant=role]}
  - name: granted-too-late
    set: [user=1001, grant=role, grantWave=1]
    verifyAdvice: true
    expect: {findings: [pod-refused], advicePasses: true, mentions: [Move RoleBinding/constrained/any-user-but-root]}
  - {name: granted-for-a-moment, set: [user=1001, grant=role, grantIsHook=true], expect: {findings: [pod-refused]}}
  - name: granted-by-a-job
    set: [user=1001, grant=job]
    expect: {except: [{provider: local, verdict: inconclusive, mentions: [Job/constrained/granter may change]}]}
  - {name: host-path, set: [hostPath=true], expect: {findings: [pod-refused], mentions: [hostPath volumes are not allowed]}}
  - {name: own-constraint, set: [hostPath=true, grant=own]}
  - name: own-constraint-too-late
    set: [hostPath=true, grant=own, grantWave=1]
    expect: {findings: [pod-refused], mentions: [Move SecurityContextConstraints/log-reader]}
  - name: invalid-constraint
    set: [grant=own, strategy=Anyone]
    expect: {findings: [sync-failed], mentions: [runAsUser.type]}
  - {name: idle-cron-job, set: [user=1001, kind=CronJob], expect: {findings: [pod-refused], mentions: [would be refused]}}
  - {name: deployment-config, set: [kind=DeploymentConfig]}
  - {name: deployment-config-with-a-user, set: [user=1001, kind=DeploymentConfig], expect: {findings: [pod-refused]}}
  # A bare pod may also use what its creator may.
  - name: bare-pod
    set: [user=1001, kind=Pod]
    modes: [openshift, acm-less]
    managedNamespace: true
    expect: {except: [{modes: [acm-less], findings: [pod-refused]}]}
  - name: image-needs-root
    set: ["command=touch /etc/mine && sleep infinity"]
    expect: {findings: [unhealthy], mentions: [Permission denied, restricted-v2 runs it as user], except: [{provider: local, verdict: pass}]}
  - name: instance-in-another-namespace
    subject: ../charts/late-rights/remedy-b
    values: [../charts/late-rights/faulty/ci/served-values.yaml]
    modes: [acm-less]
    argocdInstance: hub-gitops
    argocdNamespace: pattern-hub
    steps:
      - install
      - assert: {eventually: {object: ServiceAccount/pattern-hub/hub-gitops-argocd-application-controller, has: {}}}
---
defaults: {nightly: true, modes: [openshift], subject: ../charts/platform-writes, timeout: 2m}
scenarios:
  - {name: platform-writes, modes: [openshift, openshift+disconnected]}
  - {name: pull-secret, set: [fault=pull-secret], expect: {findings: [drift], mentions: [rewritten by OpenShift, "- /imagePullSecrets"]}}
  - name: pull-secret-ignored
    set: [fault=pull-secret]
    rootSpec: {ignoreDifferences: [{kind: ServiceAccount, name: gateway, jsonPointers: [/imagePullSecrets]}]}
    syncOptions: [RespectIgnoreDifferences=true]
  - {name: empty-host, set: [fault=empty-host], expect: {findings: [drift], mentions: [spec.host, leaves empty]}}
  - name: empty-host-ignored
    set: [fault=empty-host]
    rootSpec: {ignoreDifferences: [{group: route.openshift.io, kind: Route, jsonPointers: [/spec/host]}]}
  - {name: own-key, set: [fault=own-key], expect: {findings: [drift], mentions: [data.mode, another ConfigMap]}}
  - {name: placeholder, set: [fault=placeholder], expect: {findings: [drift], mentions: [caBundle]}}
  - {name: wrong-key, set: [fault=wrong-key], expect: {findings: [deadlock], mentions: [key `ca.crt`]}}
  - {name: long-host, set: [fault=long-host], expect: {findings: [sync-failed], mentions: [no more than 63 characters]}}
  - {name: claimed-host, set: [fault=claimed-host], expect: {findings: [unhealthy], mentions: [HostAlreadyClaimed]}}
---
defaults:
  nightly: true
  modes: [openshift]
  subject: ../charts/subscribed
  operators: [queue-operator=../charts/subscribed/bundle]
  timeout: 2m
scenarios:
  - name: operator
  - name: operator-undeclared
    operators: []
    expect: {verdict: inconclusive, mentions: [Subscription/subscribed/queues, --operator queue-operator=PATH]}
  - name: dry-run-comes-first
    set: [skipDryRun=false]
    verifyAdvice: true
    expect: {findings: [sync-failed], advicePasses: true, mentions: [Subscription/subscribed/queues, SkipDryRunOnMissingResource=true]}
  - name: no-group
    set: [groups=null, queue=false]
    argocd: ["3.4", "2.12"]
    expect: {findings: [deadlock], mentions: [has no OperatorGroup], except: [{argocd: ["2.12"], findings: [unhealthy]}]}
  - {name: late-group, set: [groupWave=1], expect: {findings: [deadlock], mentions: [Move OperatorGroup/subscribed/own]}}
  - {name: own-group-among-all, namespace: openshift-operators, expect: {findings: [deadlock], mentions: [global-operators]}}
  - {name: second-group-later, set: ["groups={own,second}"], expect: {findings: [unhealthy], mentions: [TooManyOperatorGroups]}}
  - name: unsupported-group
    set: ["targetNamespaces={subscribed}"]
    expect: {findings: [unhealthy], mentions: [OwnNamespace InstallModeType not supported]}
  - {name: manual-approval, set: [approval=Manual], expect: {findings: [deadlock], mentions: [RequiresApproval]}}
  - name: approved-by-a-job
    set: [approval=Manual, approver=true]
    expect: {except: [{provider: local, verdict: inconclusive, mentions: [Job/subscribed/approver]}]}
  - {name: unknown-channel, set: [channel=beta, queue=false], expect: {findings: [unhealthy], mentions: [in channel beta]}}
  - {name: no-catalog, modes: [openshift+disconnected], expect: {findings: [sync-failed], mentions: [no default catalogs]}}
---
defaults: {nightly: true, modes: [openshift+disconnected], subject: ../charts/mirror-sets, timeout: 2m}
scenarios:
  - name: tag-mirror
  - {name: digest-mirror, set: [by=Digest], expect: {findings: [image-not-mirrored], mentions: [serves only pulls by digest]}}
