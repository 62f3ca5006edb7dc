# The SecurityContextConstraints of a fresh OpenShift 4.20. The facts are from `bindata/bootkube/scc-manifests` in
# openshift/cluster-kube-apiserver-operator, branch release-4.20 at e9accf887.
# Each is the base, then its traits, then its own fields, as merge patches. A flag that is left out is false.
base:
  runAsUser: {type: MustRunAsRange}
  seLinuxContext: {type: MustRunAs}
  fsGroup: {type: MustRunAs}
  supplementalGroups: {type: RunAsAny}
  allowPrivilegeEscalation: true
  requiredDropCapabilities: [KILL, MKNOD, SETUID, SETGID]
  volumes: [configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected, secret]

traits:
  hardened:
    allowPrivilegeEscalation: false
    requiredDropCapabilities: [ALL]
    allowedCapabilities: [NET_BIND_SERVICE]
    seccompProfiles: [runtime/default]
  non-root: {runAsUser: {type: MustRunAsNonRoot}, fsGroup: {type: RunAsAny}}
  any-user: {runAsUser: {type: RunAsAny}, fsGroup: {type: RunAsAny}, requiredDropCapabilities: [MKNOD]}
  any-label: {seLinuxContext: {type: RunAsAny}}
  host-network: {allowHostNetwork: true, allowHostPorts: true, supplementalGroups: {type: MustRunAs}}
  host-mounts:
    allowHostDirVolumePlugin: true
    volumes: [configMap, csi, downwardAPI, emptyDir, ephemeral, image, nfs, persistentVolumeClaim, projected, secret]
  whole-host: {allowHostNetwork: true, allowHostPorts: true, allowHostPID: true, allowHostIPC: true, allowHostDirVolumePlugin: true}

constraints:
  - {name: anyuid, traits: [any-user], priority: 10, groups: ["system:cluster-admins"]}
  - {name: restricted-v2, traits: [hardened]}
  - name: restricted-v3
    traits: [hardened]
    userNamespaceLevel: RequirePodLevel
    runAsUser: {uidRangeMin: 1000, uidRangeMax: 65534}
    fsGroup: {ranges: [{min: 1000, max: 65534}]}
    supplementalGroups: {type: MustRunAs, ranges: [{min: 1000, max: 65534}]}
  - {name: restricted}
  - name: nested-container
    userNamespaceLevel: RequirePodLevel
    runAsUser: {uidRangeMin: 0, uidRangeMax: 65534}
    fsGroup: {ranges: [{min: 0, max: 65534}]}
    supplementalGroups: {type: MustRunAs, ranges: [{min: 0, max: 65534}]}
    seLinuxContext: {seLinuxOptions: {type: container_engine_t}}
    requiredDropCapabilities: null
    allowedCapabilities: [SETUID, SETGID]
    seccompProfiles: ["*"]
  - {name: nonroot-v2, traits: [non-root, hardened]}
  - {name: nonroot, traits: [non-root]}
  - name: hostmount-anyuid
    traits: [any-user, host-mounts]
    users: ["system:serviceaccount:openshift-infra:pv-recycler-controller"]
  - {name: hostmount-anyuid-v2, traits: [any-user, host-mounts, any-label]}
  - {name: hostnetwork-v2, traits: [host-network, hardened]}
  - {name: hostnetwork, traits: [host-network]}
  - {name: hostaccess, traits: [whole-host]}
  - name: privileged
    traits: [any-user, any-label, whole-host]
    allowPrivilegedContainer: true
    requiredDropCapabilities: null
    allowedCapabilities: ["*"]
    allowedUnsafeSysctls: ["*"]
    seccompProfiles: ["*"]
    volumes: ["*"]
    users: ["system:admin", "system:serviceaccount:openshift-infra:build-controller"]
    groups: ["system:cluster-admins", "system:nodes", "system:masters"]
