# Restated from the tests in `pkg/securitycontextconstraints` of openshift/apiserver-library-go,
# commit a8019f39f6708878cbb42101693940ed4817ab82, Apache-2.0. `model/scc/oracle.rs` describes the form.

- test: sccadmission/TestAdmitSuccess
  each: {run: admit, constraints: [scc-sa-exact, scc-sa], lists: [initContainers, containers], by: scc-sa}
  rows:
    specifyUIDInRange:
      pod: {container: {runAsUser: 3}}
      gives:
        context: &allocated {seLinuxOptions: &level {level: "s0:c1,c0"}, fsGroup: 2, supplementalGroups: [2]}
        container: {runAsUser: 3, runAsNonRoot: true}
    specifyLabels:
      pod: {container: {seLinuxOptions: *level}}
      gives: {context: *allocated, container: {seLinuxOptions: *level, runAsUser: 1, runAsNonRoot: true}}
    specifyFSGroup:
      pod: {context: {fsGroup: 2}}
      gives: {context: *allocated, container: &first-user {runAsUser: 1, runAsNonRoot: true}}
    specifySupGroup:
      pod: {context: {supplementalGroups: [3]}}
      gives: {context: {seLinuxOptions: *level, fsGroup: 2, supplementalGroups: [3]}, container: *first-user}
    specifyPodLevelSELinuxLevel:
      pod: {context: {seLinuxOptions: *level}}
      gives: {context: *allocated, container: *first-user}

- test: sccadmission/TestAdmitFailure
  each: {run: admit, constraints: [scc-sa-exact, scc-sa], lists: [initContainers, containers], passes: false}
  rows: &demanding
    uidNotInRange: {pod: {container: {runAsUser: 1001}}}
    invalidMCSLabels: {pod: {container: {seLinuxOptions: {level: "s1:q0,q1"}}}}
    disallowedPriv: {pod: {container: {privileged: true}}}
    requestsHostNetwork: {pod: {spec: {hostNetwork: true}}}
    requestsHostPorts: {pod: {fields: {ports: [{hostPort: 1}]}}}
    requestsHostPID: {pod: {spec: {hostPID: true}}}
    requestsHostIPC: {pod: {spec: {hostIPC: true}}}
    requestsSupplementalGroup: {pod: {context: {supplementalGroups: [1]}}}
    requestsFSGroup: {pod: {context: {fsGroup: 1}}}
    requestsPodLevelMCS: {pod: {context: {seLinuxOptions: {user: user, type: type, role: role, level: level}}}}

# The test's second half: the same pods, with a lax constraint added.
- test: sccadmission/TestAdmitFailure
  each: {run: admit, constraints: [scc-sa-exact, scc-sa, scc-admin], lists: [initContainers, containers], by: scc-admin}
  rows: *demanding

- test: sccadmission/TestAdmitCaps
  each: {run: admit-and-validate, lists: [containers, initContainers, ephemeralContainers], pod: {container: {capabilities: {add: [foo]}}}}
  rows:
    should reject cap add when not allowed or required: {constraints: [restrictive], passes: false}
    should accept cap add when in allowed: {constraints: [restrictive, allowCapInAllowed], passes: true}
    should accept cap add when in required: {constraints: [restrictive, allowCapInRequired], passes: true}
    should reject cap add when requested cap is required to be dropped: {constraints: [restrictive, requireDrop], passes: false}
    should accept cap drop when cap is required to be dropped:
      {constraints: [restrictive, requireDrop], pod: {container: {capabilities: {drop: [foo]}}}, passes: true}
    required add is defaulted: {constraints: [allowCapInRequired], pod: {}, gives: {container/capabilities: {add: [foo]}}}
    required drop is defaulted: {constraints: [requireDrop], pod: {}, gives: {container/capabilities: {drop: [foo]}}}
    should accept cap add when all caps are allowed: {constraints: [restrictive, allowAllCapsInAllowed], passes: true}

- test: sccadmission/TestAdmitSeccomp
  each: {run: admit-and-validate}
  rows:
    no seccomp, no requests: {constraints: [noseccomp], by: noseccomp}
    no seccomp, bad container requests: {constraints: [noseccomp], pod: {seccomp: {pod: foo, container: bar}}, passes: false}
    seccomp, no requests: {constraints: [seccomp], by: seccomp, gives: {seccomp/pod: foo}}
    seccomp, valid pod annotation, no container annotation:
      {constraints: [seccomp], pod: {seccomp: {pod: foo}}, by: seccomp, gives: {seccomp/pod: foo}}
    seccomp, no pod annotation, valid container annotation:
      {constraints: [seccomp], pod: {seccomp: {container: foo}}, by: seccomp, gives: {seccomp/pod: foo}}
    seccomp, valid pod annotation, invalid container annotation:
      {constraints: [seccomp], pod: {seccomp: {pod: foo, container: bar}}, passes: false}
    wild card, no requests: {constraints: [wildcard], by: wildcard}
    wild card, requests: {constraints: [wildcard], pod: {seccomp: {pod: foo, container: bar}}, by: wildcard, gives: {seccomp/pod: foo}}

# The first row and the last three have no name upstream.
- test: sccadmission/TestAdmitWithPrioritizedSCC
  each:
    run: admit
    constraints:
      - matchingPriorityAndScoreSCCTwo
      - matchingPriorityAndScoreSCCOne
      - matchingPrioritySCCTwo
      - matchingPrioritySCCOne
      - {like: restrictive, priority: 100}
      - matchingPrioritySCCOneNoAllowedGroups
  rows:
    the order:
      run: order
      gives:
        order:
          - restrictive
          - matchingPrioritySCCOne
          - matchingPrioritySCCOneNoAllowedGroups
          - matchingPrioritySCCTwo
          - matchingPriorityAndScoreSCCOne
          - matchingPriorityAndScoreSCCTwo
    match the restricted SCC: {by: restrictive}
    match matchingPrioritySCCOne by setting RunAsUser to 5: {pod: {container: {runAsUser: 5}}, by: matchingPrioritySCCOne}
    match matchingPriorityAndScoreSCCOne by setting RunAsUser to 6: {pod: {container: {runAsUser: 6}}, by: matchingPriorityAndScoreSCCOne}
    match matchingPrioritySCCTwo by annotation:
      {pod: {container: {runAsUser: 5}, requires: matchingPrioritySCCTwo}, by: matchingPrioritySCCTwo}
    a required one that does not fit:
      pod: {container: {runAsUser: 5}, requires: matchingPriorityAndScoreSCCOne}
      says: >-
        unable to validate against any security context constraint:
        provider matchingPriorityAndScoreSCCOne: .containers[0].runAsUser: Invalid value: 5: must be: 6
    a required one that is missing:
      pod: {container: {runAsUser: 5}, requires: does-not-exist}
      says: >-
        failed to retrieve the required SCC "does-not-exist":
        securitycontextconstraints.security.openshift.io "does-not-exist" not found
    a required one that may not be used:
      pod: {container: {runAsUser: 5}, requires: matchingPrioritySCCOneNoAllowedGroups}
      says: 'provider "matchingPrioritySCCOneNoAllowedGroups": Forbidden: not usable by user or serviceaccount'

- test: sccadmission/TestAdmitPreferNonmutatingWhenPossible
  each: {run: admit, old: {}, pod: {fields: &new-image {image: "test-image:0.2"}}}
  rows:
    "creation: most restrictive SCC (even if it mutates) should be used":
      {old: null, pod: {}, constraints: [restrictive-non-mutating-scc, mutating-scc, non-mutating-scc], by: mutating-scc}
    "updating: most restrictive non-mutating SCC should be used":
      {constraints: [mutating-scc, non-mutating-scc, restrictive-non-mutating-scc], by: restrictive-non-mutating-scc}
    "updating: a pod should be rejected when there are only mutating SCCs": {constraints: [mutating-scc], passes: false}
    "updating ephemeral containers: the first non-mutating SCC should be used":
      pod: {spec: &debugged {ephemeralContainers: [{securityContext: {}}]}}
      constraints: [mutating-scc, non-mutating-scc]
      by: non-mutating-scc
    "updating ephemeral containers: only an SCC that also mutates the rest of the pod is available":
      {pod: {spec: *debugged}, constraints: [mutating-scc], passes: false}
    "updating ephemeral containers: only an SCC that would mutate the new container is available":
      old:
        context: &mutated-context {fsGroup: 999, supplementalGroups: [999], seLinuxOptions: {level: "s9:z0,z1"}}
        container: &mutated-container {runAsUser: 999, runAsNonRoot: true}
      pod: {context: *mutated-context, container: *mutated-container, spec: *debugged}
      constraints: [mutating-scc]
      by: mutating-scc
    "updating ephemeral containers: only a non-mutating non-matching SCC":
      pod: {spec: {ephemeralContainers: [{securityContext: {}, ports: [{hostPort: 80}]}]}}
      constraints: [restrictive-non-mutating-scc]
      passes: false
    "updating: changing required SCC must fail":
      old: {requires: non-mutating-scc}
      pod: {fields: *new-image, requires: mutating-scc}
      constraints: [mutating-scc, non-mutating-scc]
      passes: false
    "updating: adding required SCC must fail":
      {pod: {fields: *new-image, requires: mutating-scc}, constraints: [mutating-scc, non-mutating-scc], passes: false}

- test: sccadmission/TestRestrictedMessage
  each: {run: admit, constraints: [restricted, restricted-v2]}
  rows:
    message about restricted matching:
      constraints: [{like: restricted, groups: []}, restricted-v2]
      pod: {container: {allowPrivilegeEscalation: true}}
      says: &hint >-
        fails to validate against the `restricted-v2` security context constraint,
        but would validate successfully against the `restricted`
    no message about restricted if it doesn't match:
      {pod: {container: {privileged: true}}, says: unable to validate against any security context constraint, lacks: *hint}
    no message about restricted if restrictedv2 works: {passes: true}

- test: sccadmission/TestCreateProvidersFromConstraints
  each: {run: admit, namespace: {uid-range: 1/3, mcs: "s0:c1,c0", supplemental-groups: 1/3}}
  rows:
    valid non-preallocated scc: {passes: true}
    valid pre-allocated scc: {constraints: [{like: scc-sa, seLinuxContext: {seLinuxOptions: {user: myuser}}}], passes: true}
    pre-allocated no uid annotation:
      scc: &open-user {runAsUser: {type: MustRunAsRange}, seLinuxContext: {type: MustRunAs}}
      namespace: {mcs: "s0:c1,c0", supplemental-groups: 1/3}
      says: unable to find annotation openshift.io/sa.scc.uid-range
    pre-allocated no mcs annotation:
      {scc: *open-user, namespace: {uid-range: 1/3, supplemental-groups: 1/3}, says: unable to find annotation openshift.io/sa.scc.mcs}
    pre-allocated group falls back to UID annotation:
      scc: &open-groups {fsGroup: {type: MustRunAs}, supplementalGroups: {type: MustRunAs}}
      namespace: {uid-range: 1/3, mcs: "s0:c1,c0"}
      passes: true
    pre-allocated group bad value fails:
      scc: *open-groups
      namespace: {uid-range: 1/3, mcs: "s0:c1,c0", supplemental-groups: ""}
      says: unable to find pre-allocated group annotation
    bad scc strategy options: {scc: {runAsUser: {type: MustRunAs}}, says: MustRunAs requires a UID}

- test: sccadmission/TestListOrderedSCCs
  each:
    run: order
    constraints:
      - {name: low-priority, priority: 10}
      - {name: medium-priority, priority: 20}
      - {name: high-priority, priority: 30}
      - {name: highest-priority, priority: 40}
  rows:
    list all SCCs and sort by priority: {gives: &by-priority {order: [highest-priority, high-priority, medium-priority, low-priority]}}
    get specific required SCC: {pod: {requires: medium-priority}, gives: {order: [medium-priority]}}
    error when required SCC not found: {run: admit, pod: {requires: non-existent}, says: failed to retrieve the required SCC}
    error when no SCCs found: {run: admit, constraints: [], says: no SecurityContextConstraints found in cluster}
    prioritize validatedSCCHint when specMutationAllowed is false:
      run: order-in-validation
      pod: &hinted {metadata: {annotations: {openshift.io/scc: low-priority}}}
      gives: {order: [low-priority, highest-priority, high-priority, medium-priority]}
    validatedSCCHint ignored when specMutationAllowed is true: {pod: *hinted, gives: *by-priority}

- test: sccadmission/TestShouldIgnore
  each: {run: ignore, gives: &examined {ignored: false}}
  rows:
    Windows pod should be ignored: {pod: {spec: {os: {name: windows}}}, gives: &ignored {ignored: true}}
    Linux pod with OS field not set should not be ignored: {}
    Linux pod with OS field explicitly set should not be ignored: {pod: {spec: {os: {name: linux}}}}
    don't ignore normal updates: {old: {}, pod: {spec: {ephemeralContainers: [{name: another container}]}}}
    add ignored annotation k8s.ovn.org/pod-networks:
      {old: {}, pod: {metadata: {annotations: {k8s.ovn.org/pod-networks: somevalue}}}, gives: *ignored}

- test: sccadmission/TestShouldIgnoreMetaChanges
  each: {run: ignore, old: {}, gives: *ignored}
  rows:
    nil new and old annotations: {}
    empty new and old annotations: {pod: &empty {metadata: {annotations: {}}}, old: *empty}
    same annotations:
      pod: &usual
        metadata: {annotations: {aaa: aaa, bbb: bbb}, managedFields: [{manager: manager}], ownerReferences: [{name: foo}], finalizers: [final]}
      old: *usual
    different managedFields: {old: {metadata: {managedFields: [{manager: manager}]}}}
    only ownerRef: {old: {metadata: {ownerReferences: [{name: foo}]}}}
    ownerRef and finalizer: {old: {metadata: {ownerReferences: [{name: foo}], finalizers: [final]}}}
    only ignored annotations added on nil old: {pod: &only-network {metadata: {annotations: {k8s.ovn.org/pod-networks: here}}}}
    only ignored annotations added on empty old: {pod: *only-network, old: *empty}
    only ignored annotations removed: {old: *only-network}
    ignored and other annotations added on nil old:
      {pod: &network {metadata: {annotations: {k8s.ovn.org/pod-networks: here, aaa: aaa, bbb: bbb}}}, gives: *examined}
    ignored and other annotations added on empty old: {pod: *network, old: *empty, gives: *examined}
    ignored and other annotations removed: {pod: *empty, old: *network, gives: *examined}
    ignored annotations added: {pod: *network, old: *usual}
    ignored annotations changed: {pod: {metadata: {annotations: {k8s.ovn.org/pod-networks: there, aaa: aaa, bbb: bbb}}}, old: *network}
    ignored annotations removed: {pod: *usual, old: *network}
    non-ignored annotations added: {pod: &third {metadata: {annotations: {aaa: aaa, bbb: bbb, ccc: ccc}}}, old: *usual, gives: *examined}
    non-ignored annotations changed: {pod: {metadata: {annotations: {aaa: aaa, bbb: bbb, ccc: CCC}}}, old: *third, gives: *examined}
    non-ignored annotations removed: {pod: *usual, old: *third, gives: *examined}
    ignored and other annotations changed:
      pod: {metadata: {annotations: {k8s.ovn.org/pod-networks: there, aaa: AAA, bbb: BBB, ccc: CCC}}}
      old: {metadata: {annotations: {k8s.ovn.org/pod-networks: here, aaa: aaa, bbb: bbb, ccc: ccc}}}
      gives: *examined
    labels added:
      pod: {metadata: {annotations: &net {k8s.ovn.org/pod-networks: net}, labels: {label1: val1, label2: val2, label3: val3}}}
      old: &labelled {metadata: {annotations: *net, labels: {label1: val1, label2: val2}}}
      gives: *examined
    labels removed: {pod: {metadata: {annotations: *net, labels: {label1: val1}}}, old: *labelled, gives: *examined}
    labels changed: {pod: {metadata: {annotations: *net, labels: {label1: val1, label2: val2-new}}}, old: *labelled, gives: *examined}
