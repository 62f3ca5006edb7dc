# Restated from the tests in `pkg/securitycontextconstraints` of openshift/apiserver-library-go,
# commit a8019f39f6708878cbb42101693940ed4817ab82, Apache-2.0. `model/scc/oracle.rs` describes the form.

- test: util/sort/TestByPriority
  rows:
    the order:
      run: order
      constraints:
        - {name: one, priority: 1}
        - {name: two, priority: 2}
        - {name: three, priority: 3}
        - {name: negative, priority: -1}
        - &super {name: super, priority: 100}
      gives: {order: [super, three, two, one, negative]}

- test: util/sort/TestByPrioritiesScore
  rows:
    the order:
      run: order
      constraints:
        - &nonprivileged {name: nonprivileged, priority: 1}
        - &privileged {name: privileged, priority: 1, allowPrivilegedContainer: true}
        - {name: hostdir, priority: 1, volumes: [hostPath]}
      gives: {order: [nonprivileged, hostdir, privileged]}

- test: util/sort/TestByPrioritiesName
  rows:
    the order:
      run: order
      constraints: [{name: e, priority: 1}, {name: d, priority: 1}, {name: a, priority: 1}, {name: c, priority: 1}, {name: b, priority: 1}]
      gives: {order: [a, b, c, d, e]}

- test: util/sort/TestByPrioritiesMixedSCCs
  rows:
    the order:
      run: order
      constraints: [{name: priorityB, priority: 5}, {name: priorityA, priority: 5}, *super, *privileged, *nonprivileged]
      gives: {order: [super, priorityA, priorityB, nonprivileged, privileged]}

# `points` lists the terms of upstream's sum. Every constraint starts with 5000 for its capabilities.
# Upstream makes the rows of this test in a loop, as: privileged or not, user strategy, SELinux strategy.
- test: util/sort/TestPointValue
  each: {run: points}
  rows:
    privileged, RunAsAny, RunAsAny:
      {scc: {allowPrivilegedContainer: true, runAsUser: {type: RunAsAny}, seLinuxContext: {type: RunAsAny}}, points: [1600000, 40000, 40000, 5000]}
    privileged, RunAsAny, MustRunAs:
      {scc: {allowPrivilegedContainer: true, runAsUser: {type: RunAsAny}, seLinuxContext: {type: MustRunAs}}, points: [1600000, 40000, 10000, 5000]}
    privileged, MustRunAsNonRoot, RunAsAny:
      {scc: {allowPrivilegedContainer: true, runAsUser: {type: MustRunAsNonRoot}, seLinuxContext: {type: RunAsAny}}, points: [1600000, 30000, 40000, 5000]}
    privileged, MustRunAsNonRoot, MustRunAs:
      {scc: {allowPrivilegedContainer: true, runAsUser: {type: MustRunAsNonRoot}, seLinuxContext: {type: MustRunAs}}, points: [1600000, 30000, 10000, 5000]}
    privileged, MustRunAsRange, RunAsAny:
      {scc: {allowPrivilegedContainer: true, runAsUser: {type: MustRunAsRange}, seLinuxContext: {type: RunAsAny}}, points: [1600000, 20000, 40000, 5000]}
    privileged, MustRunAsRange, MustRunAs:
      {scc: {allowPrivilegedContainer: true, runAsUser: {type: MustRunAsRange}, seLinuxContext: {type: MustRunAs}}, points: [1600000, 20000, 10000, 5000]}
    privileged, MustRunAs, RunAsAny:
      {scc: {allowPrivilegedContainer: true, runAsUser: {type: MustRunAs}, seLinuxContext: {type: RunAsAny}}, points: [1600000, 10000, 40000, 5000]}
    privileged, MustRunAs, MustRunAs:
      {scc: {allowPrivilegedContainer: true, runAsUser: {type: MustRunAs}, seLinuxContext: {type: MustRunAs}}, points: [1600000, 10000, 10000, 5000]}
    non privileged, RunAsAny, RunAsAny:
      {scc: {runAsUser: {type: RunAsAny}, seLinuxContext: {type: RunAsAny}}, points: [40000, 40000, 5000]}
    non privileged, RunAsAny, MustRunAs:
      {scc: {runAsUser: {type: RunAsAny}, seLinuxContext: {type: MustRunAs}}, points: [40000, 10000, 5000]}
    non privileged, MustRunAsNonRoot, RunAsAny:
      {scc: {runAsUser: {type: MustRunAsNonRoot}, seLinuxContext: {type: RunAsAny}}, points: [30000, 40000, 5000]}
    non privileged, MustRunAsNonRoot, MustRunAs:
      {scc: {runAsUser: {type: MustRunAsNonRoot}, seLinuxContext: {type: MustRunAs}}, points: [30000, 10000, 5000]}
    non privileged, MustRunAsRange, RunAsAny:
      {scc: {runAsUser: {type: MustRunAsRange}, seLinuxContext: {type: RunAsAny}}, points: [20000, 40000, 5000]}
    non privileged, MustRunAsRange, MustRunAs:
      {scc: {runAsUser: {type: MustRunAsRange}, seLinuxContext: {type: MustRunAs}}, points: [20000, 10000, 5000]}
    non privileged, MustRunAs, RunAsAny:
      {scc: {runAsUser: {type: MustRunAs}, seLinuxContext: {type: RunAsAny}}, points: [10000, 40000, 5000]}
    non privileged, MustRunAs, MustRunAs:
      {scc: {runAsUser: {type: MustRunAs}, seLinuxContext: {type: MustRunAs}}, points: [10000, 10000, 5000]}
    with a host volume:
      {scc: {runAsUser: {type: MustRunAs}, seLinuxContext: {type: MustRunAs}, volumes: [hostPath]}, points: [10000, 10000, 200000, 5000]}

- test: util/sort/TestVolumePointValue
  each: {run: points, points: [5000]}
  rows:
    all volumes: {scc: {volumes: ["*"]}, points: [5000, 200000]}
    host volume: {scc: {volumes: [hostPath]}, points: [5000, 200000]}
    host volume and non trivial volumes: {scc: {volumes: [hostPath, awsElasticBlockStore]}, points: [5000, 200000]}
    host volume, non trivial, and trivial: {scc: {volumes: [hostPath, awsElasticBlockStore, secret]}, points: [5000, 200000]}
    non trivial: {scc: {volumes: [awsElasticBlockStore]}, points: [5000, 100000]}
    non trivial and trivial: {scc: {volumes: [awsElasticBlockStore, secret]}, points: [5000, 100000]}
    trivial: {scc: {volumes: [secret]}}
    trivial - secret: {scc: {volumes: [secret]}}
    trivial - configMap: {scc: {volumes: [configMap]}}
    trivial - emptyDir: {scc: {volumes: [emptyDir]}}
    trivial - downwardAPI: {scc: {volumes: [downwardAPI]}}
    trivial - projected: {scc: {volumes: [projected]}}
    trivial - none: {scc: {volumes: [none]}}
    no volumes allowed: {scc: {volumes: []}}
    nil volumes: {}

- test: util/sort/TestCapabilitiesPointValue
  each: {run: points}
  rows:
    nothing specified: {points: [5000]}
    default: {scc: {defaultAddCapabilities: [KILL, MKNOD]}, points: [5000, 300, 300]}
    allow: {scc: {allowedCapabilities: [KILL, MKNOD]}, points: [5000, 10, 10]}
    allow star: {scc: {allowedCapabilities: ["*"]}, points: [5000, 4000]}
    allow all: {scc: {allowedCapabilities: [ALL]}, points: [5000, 4000]}
    allow all case: {scc: {allowedCapabilities: [All]}, points: [5000, 4000]}
    drop: {scc: {requiredDropCapabilities: [KILL, MKNOD]}, points: [5000, -50, -50]}
    drop all: {scc: {requiredDropCapabilities: [ALL]}, points: [5000, -3000]}
    drop all case: {scc: {requiredDropCapabilities: [all]}, points: [5000, -3000]}
    drop star: {scc: {requiredDropCapabilities: ["*"]}, points: [5000, -50]}
    mixture:
      scc: {defaultAddCapabilities: [SETUID, SETGID], allowedCapabilities: ["*"], requiredDropCapabilities: [SYS_CHROOT]}
      points: [5000, 300, 300, 4000, -50]
