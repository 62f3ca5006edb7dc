# Restated from the tests in `pkg/securitycontextconstraints` of openshift/apiserver-library-go,
# commit a8019f39f6708878cbb42101693940ed4817ab82, Apache-2.0. These are the objects that the rows start from.

# Upstream's is called `default`. Its tests go round the exemption of that name, and ours do not.
namespace: {uid-range: 1/3, mcs: "s0:c1,c0", supplemental-groups: 2/3}

# `like` names the constraint that one is a merge patch of. Pods may use those that list a group.
constraints:
  plain:
    runAsUser: {type: RunAsAny}
    seLinuxContext: {type: RunAsAny}
    fsGroup: {type: RunAsAny}
    supplementalGroups: {type: RunAsAny}
    groups: ["system:serviceaccounts"]
  lax: {like: plain, allowPrivilegedContainer: true, allowHostNetwork: true, allowHostPorts: true, allowHostPID: true, allowHostIPC: true}
  scc-sa:
    like: plain
    runAsUser: {type: MustRunAsRange}
    seLinuxContext: {type: MustRunAs}
    fsGroup: {type: MustRunAs}
    supplementalGroups: {type: MustRunAs}
  restrictive:
    like: scc-sa
    runAsUser: {type: MustRunAs, uid: 999}
    seLinuxContext: {seLinuxOptions: {level: "s9:z0,z1"}}
    fsGroup: {ranges: [{min: 999, max: 999}]}
    supplementalGroups: {ranges: [{min: 999, max: 999}]}
  scc-sa-exact: {like: restrictive}
  scc-admin: {like: lax}
  allowCapInAllowed: {like: restrictive, allowedCapabilities: [foo]}
  allowCapInRequired: {like: restrictive, defaultAddCapabilities: [foo]}
  requireDrop: {like: restrictive, requiredDropCapabilities: [foo]}
  allowAllCapsInAllowed: {like: restrictive, allowedCapabilities: ["*"]}
  noseccomp: {like: restrictive}
  seccomp: {like: restrictive, seccompProfiles: [foo]}
  wildcard: {like: restrictive, seccompProfiles: ["*"]}
  mutating-scc: {like: restrictive}
  non-mutating-scc: {like: lax}
  restrictive-non-mutating-scc: {like: lax, allowHostPorts: false}
  restricted: {like: restrictive}
  restricted-v2: {like: restrictive, allowPrivilegeEscalation: false}
  matchingPrioritySCCOne: {like: lax, priority: 5, runAsUser: {type: MustRunAs, uid: 5}}
  matchingPrioritySCCOneNoAllowedGroups: {like: matchingPrioritySCCOne, groups: []}
  matchingPrioritySCCTwo: {like: lax, priority: 5, runAsUser: {type: MustRunAsRange, uidRangeMin: 5, uidRangeMax: 5}}
  matchingPriorityAndScoreSCCOne: {like: lax, priority: 1, runAsUser: {type: MustRunAs, uid: 6}}
  matchingPriorityAndScoreSCCTwo: {like: matchingPriorityAndScoreSCCOne}
