# Restated from the tests in `pkg/securitycontextconstraints` of openshift/apiserver-library-go,
# commit a8019f39f6708878cbb42101693940ed4817ab82, Apache-2.0. These are the ones that no row restates.
# An entry without `rows` stands for the whole of its tests.

- tests: [sccadmission/TestAdmitPreferNonmutatingWhenPossible]
  rows: ["updating ephemeral containers without subresource: only an SCC that would mutate the new container is available"]
  reason: >-
    We take a change of ephemeral containers to come through their subresource. Kubernetes itself refuses it by any
    other way, so the write fails here too, in other words.
- tests: [sccadmission/TestShouldIgnore]
  rows: [status updates are ignored, don't ignore subresources outside the ignore list]
  reason: The webhook's rules choose the subresources, and the engine is not told of them.
- tests: [sccadmission/TestListOrderedSCCs]
  rows: [error from lister.List]
  reason: The engine is handed the list, and cannot fail to get it.
- tests:
    - sccadmission/TestAdmitValidatedSCCSubjectType
    - sccadmission/TestMatchingSecurityContextConstraints
    - sccadmission/TestSCCAuthorizationChecker
  reason: >-
    They are about who may use a constraint, which the engine asks its caller. For the same reason the rows of
    TestAdmitSuccess do not look at the annotation `security.openshift.io/validated-scc-subject-type`.
- tests: [sccadmission/TestExecAdmit]
  reason: Constraints on `exec` and `attach` are not modelled. Argo CD does neither to sync.
- tests:
    - sccadmission/TestFailClosedOnInvalidPod
    - sccmatching/TestCreatePodSecurityContextNonmutating
    - sccmatching/TestCreateContainerSecurityContextNonmutating
  reason: They guard against a wrong Go type and against writes to an argument, which Rust's types rule out.
- tests: [util/sort/TestMoreRestrictiveReason]
  reason: It is about the text of an audit annotation, which we do not write.
- tests: [sysctl/TestValidate]
  rows: [with allow all, empty, without wildcard]
  reason: They replace the list of safe sysctls, which no constraint can do.
- tests: [sysctl/TestGetSafeSysctlAllowlist]
  reason: It varies the kernel's version. We assume one new enough for the whole list.
- tests:
    - sccmatching/TestRequiresPreAllocatedUIDRange
    - sccmatching/TestRequiresPreAllocatedSELinuxLevel
    - sccmatching/TestRequiresPreallocatedSupplementalGroups
    - sccmatching/TestRequiresPreallocatedFSGroup
    - seccomp/TestNewStrategy
    - util/TestVolumeSourceFSTypeDrift
    - util/TestSCCAllowsVolumeType
    - util/TestEqualStringSlices
  reason: They test helpers and private fields that have no counterpart here, and involve no pod.
- tests:
    - group/TestMustRunAsOptions
    - group/TestRunAsAnyGenerate
    - group/TestRunAsAnyGenerateSingle
    - group/TestRunAsAnyValidte
    - selinux/TestMustRunAsOptions
    - selinux/TestMustRunAsGenerate
    - selinux/TestRunAsAnyOptions
    - selinux/TestRunAsAnyGenerate
    - selinux/TestRunAsAnyValidate
    - user/TestMustRunAsOptions
    - user/TestMustRunAsGenerate
    - user/TestMustRunAsRangeOptions
    - user/TestMustRunAsRangeGenerate
    - user/TestNonRootOptions
    - user/TestNonRootGenerate
    - user/TestRunAsAnyOptions
    - user/TestRunAsAnyGenerate
    - user/TestRunAsAnyValidate
  reason: >-
    They build one strategy by itself, or ask it for one default. Here a strategy exists only in a whole constraint,
    and the rows of sccadmission and sccmatching reach it that way.
