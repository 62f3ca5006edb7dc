# Restated from the tests in `pkg/securitycontextconstraints` of openshift/apiserver-library-go,
# commit a8019f39f6708878cbb42101693940ed4817ab82, Apache-2.0. `model/scc/oracle.rs` describes the form.

- test: sccmatching/TestValidatePodSecurityContextFailures
  each: {run: check-pod}
  rows:
    failHostNetworkSCC: {pod: {spec: {hostNetwork: true}}, says: Host network is not allowed to be used}
    failHostPIDSCC: {pod: {spec: {hostPID: true}}, says: Host PID is not allowed to be used}
    failHostIPCSCC: {pod: {spec: {hostIPC: true}}, says: Host IPC is not allowed to be used}
    failSupplementalGroupOutOfRange:
      scc: {supplementalGroups: &only-1 {type: MustRunAs, ranges: [{min: 1, max: 1}]}}
      pod: {context: {supplementalGroups: [999]}}
      says: 999 is not an allowed group
    failSupplementalGroupEmpty: {scc: {supplementalGroups: *only-1}, says: unable to validate empty groups against required ranges}
    failFSGroupOutOfRange: {scc: {fsGroup: *only-1}, pod: {context: {fsGroup: 999}}, says: 999 is not an allowed group}
    failFSGroupEmpty: {scc: {fsGroup: *only-1}, says: unable to validate empty groups against required ranges}
    failNilSELinux: {scc: &level-foo {seLinuxContext: {type: MustRunAs, seLinuxOptions: {level: foo}}}, says: "seLinuxOptions: Required"}
    failInvalidSELinux: {scc: *level-foo, pod: {context: {seLinuxOptions: {level: bar}}}, says: "seLinuxOptions.level: Invalid value"}
    failNoSeccomp: {pod: {seccomp: {pod: bar}}, says: seccomp may not be set}
    failInvalidSeccompPod:
      scc: &profile-foo {seccompProfiles: [foo]}
      pod: {seccomp: {pod: bar}}
      says: &not-bar "Forbidden: bar is not an allowed seccomp profile. Valid values are [foo]"
    failHostDirSCC: {pod: &host-path {spec: {volumes: [{hostPath: {}}]}}, says: hostPath volumes are not allowed to be used}
    fail pod with disallowed flexVolume when flex volumes are allowed:
      scc: {volumes: [flexVolume], allowedFlexVolumes: &drivers [{driver: example/foo}, {driver: example/bar}]}
      pod: &unknown-driver {spec: {volumes: [{flexVolume: {driver: example/unknown}}]}}
      says: Flexvolume driver is not allowed to be used
    fail pod with disallowed flexVolume when all volumes are allowed:
      {scc: {volumes: ["*"], allowedFlexVolumes: *drivers}, pod: *unknown-driver, says: Flexvolume driver is not allowed to be used}
    failSafeSysctlKernelPod with failNoSafeSysctlAllowedSCC:
      scc: {forbiddenSysctls: ["*"]}
      pod: &safe-sysctl {context: {sysctls: [{name: kernel.shm_rmid_forced, value: "1"}]}}
      says: sysctl "kernel.shm_rmid_forced" is not allowed
    failSafeSysctlKernelPod with failSysctlDisallowedSCC:
      {scc: {forbiddenSysctls: [kernel.shm_rmid_forced]}, pod: *safe-sysctl, says: 'sysctl "kernel.shm_rmid_forced" is not allowed'}
    failUnsafeSysctlPod with failAllUnsafeSysctlsSCC:
      scc: {allowedUnsafeSysctls: []}
      pod: &unsafe-sysctl {context: {sysctls: [{name: kernel.sem, value: "32000"}]}}
      says: unsafe sysctl "kernel.sem" is not allowed
    failInvalidSeccomp: {pod: {seccomp: {pod: foo}}, says: "Forbidden: seccomp may not be set"}
    # Upstream's test puts its own root, `spec`, before these two paths.
    failRequireHostUser:
      scc: &own-users {userNamespaceLevel: RequirePodLevel}
      pod: {spec: {hostUsers: true}}
      says: ".hostUsers: Invalid value: true: Host Users must be set to false"
    failUnsetRequireHostUser: {scc: *own-users, says: '.hostUsers: Invalid value: "null": Host Users must be set to false'}

- test: sccmatching/TestValidatePodSecurityContextSuccess
  each: {run: check-pod, passes: true}
  rows:
    pass hostNetwork validating SCC: {scc: {allowHostNetwork: true}, pod: {spec: {hostNetwork: true}}}
    pass hostPID validating SCC: {scc: {allowHostPID: true}, pod: {spec: {hostPID: true}}}
    pass hostIPC validating SCC: {scc: {allowHostIPC: true}, pod: {spec: {hostIPC: true}}}
    pass supplemental group validating SCC:
      {scc: {supplementalGroups: &up-to-5 {type: MustRunAs, ranges: [{min: 1, max: 5}]}}, pod: {context: {supplementalGroups: [3]}}}
    pass fs group validating SCC: {scc: {fsGroup: *up-to-5}, pod: {context: {fsGroup: 3}}}
    pass selinux validating SCC:
      scc: {seLinuxContext: {type: MustRunAs, seLinuxOptions: &label {user: user, role: role, type: type, level: level}}}
      pod: {context: {seLinuxOptions: *label}}
    pass seccomp nil with no profiles: {}
    pass seccomp empty with no profiles: {pod: {seccomp: {pod: ""}}}
    pass seccomp wild card: {scc: &any-profile {seccompProfiles: ["*"]}, pod: {seccomp: {pod: foo}}}
    pass seccomp specific profile: {scc: *profile-foo, pod: {seccomp: {pod: foo}}}
    flex volume driver in a whitelist (all volumes are allowed):
      {scc: {volumes: ["*"], allowedFlexVolumes: *drivers}, pod: &known-driver {spec: {volumes: [{flexVolume: {driver: example/bar}}]}}}
    flex volume driver with empty whitelist (all volumes are allowed): {scc: {volumes: ["*"], allowedFlexVolumes: []}, pod: *known-driver}
    flex volume driver in a whitelist (only flex volumes are allowed):
      {scc: {volumes: [flexVolume], allowedFlexVolumes: *drivers}, pod: *known-driver}
    flex volume driver with empty whitelist (only flex volumes volumes are allowed):
      {scc: {volumes: [flexVolume], allowedFlexVolumes: []}, pod: *known-driver}
    pass sysctl specific profile with safe kernel sysctl: {scc: {allowedUnsafeSysctls: ["*"]}, pod: *safe-sysctl}
    pass sysctl specific profile with unsafe kernel sysctl: {scc: {allowedUnsafeSysctls: ["*"]}, pod: *unsafe-sysctl}
    pass seccomp validating SCC: {scc: *profile-foo, pod: {seccomp: {pod: foo}}}
    pass user namespace on validating SCC: {scc: *own-users, pod: {spec: {hostUsers: false}}}
    pass user namespace off validating SCC: {scc: {userNamespaceLevel: AllowHostLevel}, pod: {spec: {hostUsers: true}}}

- test: sccmatching/TestValidateContainerSecurityContextFailures
  each: {run: check-containers}
  rows:
    failUserSCC: {scc: &user-999 {runAsUser: {type: MustRunAs, uid: 999}}, pod: {container: {runAsUser: 1}}, says: "runAsUser: Invalid value"}
    failSELinuxSCC: {scc: *level-foo, pod: {container: {seLinuxOptions: {level: bar}}}, says: "seLinuxOptions.level: Invalid value"}
    failPrivSCC: {pod: {container: {privileged: true}}, says: Privileged containers are not allowed}
    failCapsSCC: {pod: &adds-foo {container: {capabilities: {add: [foo]}}}, says: capability may not be added}
    failHostPortSCC: {pod: &host-port {fields: {ports: [{hostPort: 1}]}}, says: Host ports are not allowed to be used}
    failReadOnlyRootFS - nil:
      {scc: &read-only {readOnlyRootFilesystem: true}, says: ReadOnlyRootFilesystem may not be nil and must be set to true}
    failReadOnlyRootFS - false:
      {scc: *read-only, pod: {container: &writable {readOnlyRootFilesystem: false}}, says: ReadOnlyRootFilesystem must be set to true}
    failNoSeccompAllowed: {pod: {seccomp: {container: bar}}, says: seccomp may not be set}
    failInvalidSeccompPod: {scc: *profile-foo, pod: {seccomp: {container: bar}}, says: *not-bar}
    failSeccompContainerAnnotation: {pod: {seccomp: {container: foo}}, says: "Forbidden: seccomp may not be set"}
    failSeccompContainerPodAnnotation: {pod: {seccomp: {pod: foo}}, says: "Forbidden: seccomp may not be set"}

- test: sccmatching/TestValidateContainerSecurityContextSuccess
  each: {run: check-containers, passes: true}
  rows:
    pass user must run as SCC: {scc: *user-999, pod: {container: {runAsUser: 999}}}
    pass seLinux must run as SCC: {scc: *level-foo, pod: {container: {seLinuxOptions: {level: foo}}}}
    pass priv validating SCC: {scc: {allowPrivilegedContainer: true}, pod: {container: {privileged: true}}}
    pass allowed caps validating SCC: {scc: {allowedCapabilities: [foo]}, pod: *adds-foo}
    pass required caps validating SCC: {scc: {defaultAddCapabilities: [foo]}, pod: *adds-foo}
    pass hostDir validating SCC: {scc: {volumes: [hostPath]}, pod: *host-path}
    pass hostPort validating SCC: {scc: {allowHostPorts: true}, pod: *host-port}
    pass read only root fs - nil: {}
    pass read only root fs - false: {pod: {container: *writable}}
    pass read only root fs - true: {pod: {container: *read-only}}
    pass seccomp nil with no profiles: {}
    pass seccomp empty with no profiles: {pod: {seccomp: {container: ""}}}
    pass seccomp wild card: {scc: *any-profile, pod: {seccomp: {container: foo}}}
    pass seccomp specific profile: {scc: *profile-foo, pod: {seccomp: {container: foo}}}

- test: sccmatching/TestGenerateContainerSecurityContextReadOnlyRootFS
  each: {run: assign}
  rows:
    false scc, nil sc: {gives: {container: {}}}
    false scc, false sc: {pod: {container: *writable}, gives: {container: *writable}}
    false scc, true sc: {pod: {container: *read-only}, gives: {container: *read-only}}
    true scc, nil sc: {scc: *read-only, gives: {container: *read-only}}
    true scc, false sc: {scc: *read-only, pod: {container: *writable}, gives: {container: *writable}}
    true scc, true sc: {scc: *read-only, pod: {container: *read-only}, gives: {container: *read-only}}

# Upstream's pod also has `privileged: false`, before and after.
- test: sccmatching/TestGenerateNonRootSecurityContextOnNonZeroRunAsUser
  each: {run: assign, scc: {runAsUser: {type: MustRunAsRange, uidRangeMin: 100, uidRangeMax: 900}}}
  rows:
    generate non-zero user: {gives: {container: {runAsUser: 100, runAsNonRoot: true}}}
    generate zero user:
      {scc: &from-root {runAsUser: {type: MustRunAsRange, uidRangeMin: 0, uidRangeMax: 900}}, gives: {container: &root {runAsUser: 0}}}
    nonzero user set on pod level: {pod: {context: {runAsUser: 500}}, gives: {container: {runAsNonRoot: true}}}
    nonzero user set on container level: {pod: {container: {runAsUser: 500}}, gives: {container: {runAsUser: 500, runAsNonRoot: true}}}
    zero user set on pod level: {scc: *from-root, pod: {context: *root}, gives: {container: {}}}
    zero user set on container level: {scc: *from-root, pod: {container: *root}, gives: {container: *root}}
    no user set, nonroot SCC: {scc: &non-root {runAsUser: {type: MustRunAsNonRoot}}, gives: {container: {runAsNonRoot: true}}}
    zero user set on pod level, nonroot SCC: {scc: *non-root, pod: {context: *root}, gives: {container: {}}}
    zero user set on container level, nonroot SCC: {scc: *non-root, pod: {container: *root}, gives: {container: *root}}

# The four steps have no names upstream.
- test: sccmatching/TestValidateAllowPrivilegeEscalation
  each: {run: check-containers}
  rows:
    forbidden and asked for:
      scc: &stays {allowPrivilegeEscalation: false}
      pod: {container: &escalates {allowPrivilegeEscalation: true}}
      says: &no-escalation Allowing privilege escalation for containers is not allowed
      errors: 1
    allowed and asked for: {scc: *escalates, pod: {container: *escalates}, passes: true}
    forbidden and unset: {scc: *stays, says: *no-escalation, errors: 1}
    allowed and unset: {scc: *escalates, passes: true}

- test: sccmatching/TestValidateProjectedVolume
  each: {run: check-pod, scc: {volumes: [secret]}}
  rows:
    deny if secret is not allowed:
      scc: {volumes: [emptyDir]}
      pod: &account-volume
        projected:
          - &token {serviceAccountToken: {path: token, expirationSeconds: 3607}}
          - &root-ca {configMap: {name: kube-root-ca.crt, items: &ca-file [{key: ca.crt, path: ca.crt}]}}
          - &service-ca {configMap: {name: openshift-service-ca.crt, items: [{key: service-ca.crt, path: service-ca.crt}]}}
          - &namespace {downwardAPI: {items: [{path: namespace, fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}]}}
      says: &no-projection projected volumes are not allowed to be used
    deny if the projected volume has volume source other than the ones in projected volume injected by service account token admission plugin:
      {pod: {projected: [{configMap: {name: foo-ca.crt, items: *ca-file}}]}, says: *no-projection}
    allow if secret is allowed and the projected volume sources equals to the ones injected by service account admission plugin:
      {pod: *account-volume, passes: true}
    deny if the SA has a slightly different path:
      {pod: {projected: [{serviceAccountToken: {path: notAToken}}, *root-ca, *service-ca, *namespace]}, says: *no-projection}
    deny if there's an unknown CM:
      pod: {projected: [*token, *root-ca, *service-ca, *namespace, {configMap: {name: unknown-local-reference, items: *ca-file}}]}
      says: *no-projection
    deny if the kube-root-ca has wrong paths:
      pod:
        projected: [*token, {configMap: {name: openshift-service-ca.crt, items: [{key: allow-all.crt, path: ca.crt}]}}, *service-ca, *namespace]
      says: *no-projection
    deny if the openshift-ca has wrong paths:
      pod:
        projected: [*token, *root-ca, {configMap: {name: openshift-service-ca.crt, items: [{key: malicious.crt, path: service-ca.crt}]}}, *namespace]
      says: *no-projection
    deny if the downward API sets an unknown fieldPath:
      pod:
        projected: [*token, *root-ca, *service-ca, {downwardAPI: {items: [{path: namespace, fieldRef: {apiVersion: v1, fieldPath: spec.serviceAccount}}]}}]
      says: *no-projection

- test: sccmatching/TestSeccompAnnotationsFieldsGeneration
  each: {run: assign}
  rows:
    pod - no seccomp, SCC - no seccomp: {gives: &nothing {seccomp: {}, context: {}, container: {}}}
    pod - no seccomp, SCC - wildcard seccomp: {scc: *any-profile, gives: *nothing}
    pod - no seccomp, SCC - generate seccomp:
      scc: &runtime-profile {seccompProfiles: [runtime/default]}
      gives: {seccomp: {pod: runtime/default}, context: &runtime {seccompProfile: {type: RuntimeDefault}}, container: {}}
    pod - pod annotation, SCC - no seccomp:
      pod: &pod-annotated {seccomp: {pod: unconfined}}
      gives: &pod-unconfined {seccomp: {pod: unconfined}, context: &unconfined {seccompProfile: {type: Unconfined}}, container: {}}
    pod - pod annotation, SCC - wildcard seccomp: {scc: *any-profile, pod: *pod-annotated, gives: *pod-unconfined}
    pod - pod annotation, SCC - generate seccomp: {scc: *runtime-profile, pod: *pod-annotated, gives: *pod-unconfined}
    pod - pod field, SCC - no seccomp: {pod: {context: *unconfined}, gives: *pod-unconfined}
    pod - pod field, SCC - wildcard seccomp: {scc: *any-profile, pod: {context: *unconfined}, gives: *pod-unconfined}
    pod - pod field, SCC - generate seccomp: {scc: *runtime-profile, pod: {context: *unconfined}, gives: *pod-unconfined}
    pod - container annotation, SCC - no seccomp:
      pod: &container-annotated {seccomp: {container: unconfined}}
      gives: &container-unconfined {seccomp: {container: unconfined}, context: {}, container: *unconfined}
    pod - container annotation, SCC - wildcard seccomp: {scc: *any-profile, pod: *container-annotated, gives: *container-unconfined}
    pod - container annotation, SCC - generate seccomp:
      scc: *runtime-profile
      pod: *container-annotated
      gives: &both {seccomp: {pod: runtime/default, container: unconfined}, context: *runtime, container: *unconfined}
    pod - container field, SCC - no seccomp: {pod: {container: *unconfined}, gives: &field-only {seccomp: {}, context: {}, container: *unconfined}}
    pod - container field, SCC - wildcard seccomp: {scc: *any-profile, pod: {container: *unconfined}, gives: *field-only}
    pod - container field, SCC - generate seccomp:
      scc: *runtime-profile
      pod: {container: *unconfined}
      gives: {seccomp: {pod: runtime/default}, context: *runtime, container: *unconfined}
    pod - pod field and annotation different, SCC - generate seccomp:
      scc: *runtime-profile
      pod: {seccomp: {pod: unconfined}, context: &local {seccompProfile: {type: Localhost, localhostProfile: somelocal}}}
      gives: *pod-unconfined
    pod - container field and annotation different, SCC - generate seccomp:
      {scc: *runtime-profile, pod: {seccomp: {container: unconfined}, container: *local}, gives: *both}

- test: sccmatching/TestAssignSecurityContext
  each: {run: admit, scc: {runAsUser: {type: MustRunAs, uid: 9999}, fsGroup: *only-1}, lists: [initContainers, containers]}
  rows:
    pod and container SC is not changed when invalid: {pod: {container: {privileged: true}}, passes: false}
    must validate all containers:
      pod: {spec: {containers: &one-bad [&good {securityContext: {privileged: false}}, {securityContext: {privileged: true}}]}}
      passes: false
    pod validates: {pod: {container: {privileged: false}}, passes: true}
    init containers are being checked - fail: {pod: {spec: {initContainers: *one-bad}}, passes: false}
    init containers are being checked - pass: {pod: {spec: {initContainers: [*good, *good]}}, passes: true}
    ephemeral containers are being checked - fail: {pod: {spec: {ephemeralContainers: *one-bad}}, passes: false}
    ephemeral containers are being checked - pass: {pod: {spec: {ephemeralContainers: [*good, *good]}}, passes: true}

- test: sccmatching/TestParseSupplementalGroupAnnotation
  each: {run: prepare, scc: &open-supplemental {supplementalGroups: {type: MustRunAs}}}
  rows:
    single block slash: {namespace: {supplemental-groups: 1/5}, gives: &one-block {supplementalGroups: [{min: 1, max: 5}]}}
    single block dash: {namespace: {supplemental-groups: 1-5}, gives: *one-block}
    multiple blocks:
      namespace: {supplemental-groups: "1/5,6/5,11/5"}
      gives: &three-blocks {supplementalGroups: [{min: 1, max: 5}, {min: 6, max: 10}, {min: 11, max: 15}]}
    dash format: {namespace: {supplemental-groups: "1-5,6-10,11-15"}, gives: *three-blocks}
    no blocks: {namespace: {supplemental-groups: ""}, passes: false}

- test: sccmatching/TestGetPreallocatedFSGroup
  each: {run: prepare, scc: {fsGroup: {type: MustRunAs}}}
  rows:
    fall back to uid if sup group doesn't exist: {namespace: {uid-range: 1/5}, gives: {fsGroup: [{min: 1, max: 1}]}}
    no annotation: {namespace: {}, passes: false}
    empty annotation: {namespace: {supplemental-groups: ""}, passes: false}
    bad block: {namespace: {supplemental-groups: foo}, passes: false}
    good sup group annotation: {namespace: {supplemental-groups: 1/5}, gives: {fsGroup: [{min: 1, max: 1}]}}

- test: sccmatching/TestGetPreallocatedSupplementalGroups
  each: {run: prepare, scc: *open-supplemental}
  rows:
    fall back to uid if sup group doesn't exist: {namespace: {uid-range: 1/5}, gives: *one-block}
    no annotation: {namespace: {}, passes: false}
    empty annotation: {namespace: {supplemental-groups: ""}, passes: false}
    bad block: {namespace: {supplemental-groups: foo}, passes: false}
    good sup group annotation: {namespace: {supplemental-groups: 1/5}, gives: *one-block}

# Upstream finds its rows by reflection: one for each field of a volume's source, with that field's type in `security/v1`.
- test: sccmatching/TestValidateAllowedVolumes
  each: {run: volume, passes: true}
  rows:
    HostPath: {scc: {volumes: [hostPath]}, pod: {spec: {volumes: [{hostPath: {}}]}}}
    EmptyDir: {scc: {volumes: [emptyDir]}, pod: {spec: {volumes: [{emptyDir: {}}]}}}
    GCEPersistentDisk: {scc: {volumes: [gcePersistentDisk]}, pod: {spec: {volumes: [{gcePersistentDisk: {}}]}}}
    AWSElasticBlockStore: {scc: {volumes: [awsElasticBlockStore]}, pod: {spec: {volumes: [{awsElasticBlockStore: {}}]}}}
    GitRepo: {scc: {volumes: [gitRepo]}, pod: {spec: {volumes: [{gitRepo: {}}]}}}
    Secret: {scc: {volumes: [secret]}, pod: {spec: {volumes: [{secret: {}}]}}}
    NFS: {scc: {volumes: [nfs]}, pod: {spec: {volumes: [{nfs: {}}]}}}
    ISCSI: {scc: {volumes: [iscsi]}, pod: {spec: {volumes: [{iscsi: {}}]}}}
    Glusterfs: {scc: {volumes: [glusterfs]}, pod: {spec: {volumes: [{glusterfs: {}}]}}}
    PersistentVolumeClaim: {scc: {volumes: [persistentVolumeClaim]}, pod: {spec: {volumes: [{persistentVolumeClaim: {}}]}}}
    RBD: {scc: {volumes: [rbd]}, pod: {spec: {volumes: [{rbd: {}}]}}}
    FlexVolume: {scc: {volumes: [flexVolume]}, pod: {spec: {volumes: [{flexVolume: {}}]}}}
    Cinder: {scc: {volumes: [cinder]}, pod: {spec: {volumes: [{cinder: {}}]}}}
    CephFS: {scc: {volumes: [cephFS]}, pod: {spec: {volumes: [{cephfs: {}}]}}}
    Flocker: {scc: {volumes: [flocker]}, pod: {spec: {volumes: [{flocker: {}}]}}}
    DownwardAPI: {scc: {volumes: [downwardAPI]}, pod: {spec: {volumes: [{downwardAPI: {}}]}}}
    FC: {scc: {volumes: [fc]}, pod: {spec: {volumes: [{fc: {}}]}}}
    AzureFile: {scc: {volumes: [azureFile]}, pod: {spec: {volumes: [{azureFile: {}}]}}}
    ConfigMap: {scc: {volumes: [configMap]}, pod: {spec: {volumes: [{configMap: {}}]}}}
    VsphereVolume: {scc: {volumes: [vsphere]}, pod: {spec: {volumes: [{vsphereVolume: {}}]}}}
    Quobyte: {scc: {volumes: [quobyte]}, pod: {spec: {volumes: [{quobyte: {}}]}}}
    AzureDisk: {scc: {volumes: [azureDisk]}, pod: {spec: {volumes: [{azureDisk: {}}]}}}
    PhotonPersistentDisk: {scc: {volumes: [photonPersistentDisk]}, pod: {spec: {volumes: [{photonPersistentDisk: {}}]}}}
    Projected: {scc: {volumes: [projected]}, pod: {spec: {volumes: [{projected: {}}]}}}
    PortworxVolume: {scc: {volumes: [portworxVolume]}, pod: {spec: {volumes: [{portworxVolume: {}}]}}}
    ScaleIO: {scc: {volumes: [scaleIO]}, pod: {spec: {volumes: [{scaleIO: {}}]}}}
    StorageOS: {scc: {volumes: [storageOS]}, pod: {spec: {volumes: [{storageos: {}}]}}}
    CSI: {scc: {volumes: [csi]}, pod: {spec: {volumes: [{csi: {}}]}}}
    Ephemeral: {scc: {volumes: [ephemeral]}, pod: {spec: {volumes: [{ephemeral: {}}]}}}
    Image: {scc: {volumes: [image]}, pod: {spec: {volumes: [{image: {}}]}}}
