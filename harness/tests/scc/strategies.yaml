# Restated from the tests in `pkg/securitycontextconstraints` of openshift/apiserver-library-go,
# commit a8019f39f6708878cbb42101693940ed4817ab82, Apache-2.0. `model/scc/oracle.rs` describes the form.

- test: capabilities/TestGenerateAdds
  each: {run: assign}
  rows:
    no required, no container requests: {gives: {container/capabilities: null}}
    no required, no container requests, non-nil: {pod: {container: {capabilities: {}}}, gives: {container/capabilities: {}}}
    required, no container requests: {scc: {defaultAddCapabilities: [foo]}, gives: {container/capabilities: {add: [foo]}}}
    required, container requests add required:
      scc: {defaultAddCapabilities: [foo]}
      pod: {container: {capabilities: {add: [foo]}}}
      gives: {container/capabilities: {add: [foo]}}
    multiple required, container requests add required:
      scc: {defaultAddCapabilities: [foo, bar, baz]}
      pod: {container: {capabilities: {add: [foo]}}}
      gives: {container/capabilities: {add: [bar, baz, foo]}}
    required, container requests add non-required:
      scc: {defaultAddCapabilities: [foo]}
      pod: {container: {capabilities: {add: [bar]}}}
      gives: {container/capabilities: {add: [bar, foo]}}
    generation does not mutate unnecessarily:
      scc: {defaultAddCapabilities: [foo, bar]}
      pod: {container: {capabilities: {add: [foo, foo, bar, baz]}}}
      gives: {container/capabilities: {add: [foo, foo, bar, baz]}}
    generation dedupes:
      scc: {defaultAddCapabilities: [foo, bar]}
      pod: {container: {capabilities: {add: [foo, baz]}}}
      gives: {container/capabilities: {add: [bar, baz, foo]}}
    generation is case sensitive - will not dedupe:
      scc: {defaultAddCapabilities: [foo]}
      pod: {container: {capabilities: {add: [FOO]}}}
      gives: {container/capabilities: {add: [FOO, foo]}}

- test: capabilities/TestGenerateDrops
  each: {run: assign}
  rows:
    no required, no container requests: {gives: {container/capabilities: null}}
    no required, no container requests, non-nil: {pod: {container: {capabilities: {}}}, gives: {container/capabilities: {}}}
    required drops are defaulted: {scc: {requiredDropCapabilities: [foo]}, gives: {container/capabilities: {drop: [foo]}}}
    required drops are defaulted when making container requests:
      scc: {requiredDropCapabilities: [baz]}
      pod: {container: {capabilities: {drop: [foo, bar]}}}
      gives: {container/capabilities: {drop: [bar, baz, foo]}}
    required drops do not mutate unnecessarily:
      scc: {requiredDropCapabilities: [baz]}
      pod: {container: {capabilities: {drop: [foo, bar, baz]}}}
      gives: {container/capabilities: {drop: [foo, bar, baz]}}
    can drop a required add:
      scc: {defaultAddCapabilities: [foo]}
      pod: {container: {capabilities: {drop: [foo]}}}
      gives: {container/capabilities: {drop: [foo]}}
    can drop non-required add:
      scc: {defaultAddCapabilities: [foo]}
      pod: {container: {capabilities: {drop: [bar]}}}
      gives: {container/capabilities: {add: [foo], drop: [bar]}}
    defaulting adds and drops, dropping a required add:
      scc: {defaultAddCapabilities: [foo, bar, baz], requiredDropCapabilities: [abc]}
      pod: {container: {capabilities: {drop: [foo]}}}
      gives: {container/capabilities: {add: [bar, baz], drop: [abc, foo]}}
    generation dedupes:
      scc: {requiredDropCapabilities: [baz, foo]}
      pod: {container: {capabilities: {drop: [bar, foo]}}}
      gives: {container/capabilities: {drop: [bar, baz, foo]}}
    generation is case sensitive - will not dedupe:
      scc: {requiredDropCapabilities: [bar]}
      pod: {container: {capabilities: {drop: [BAR]}}}
      gives: {container/capabilities: {drop: [BAR, bar]}}

- test: capabilities/TestValidateAdds
  each: {run: check-containers}
  rows:
    no required, no allowed, no container requests: {passes: true}
    no required, allowed, no container requests: {scc: {allowedCapabilities: [foo]}, passes: true}
    required, no allowed, no container requests: {scc: {defaultAddCapabilities: [foo]}, passes: false}
    required, no allowed, container requests valid:
      {scc: {defaultAddCapabilities: [foo]}, pod: {container: {capabilities: {add: [foo]}}}, passes: true}
    required, no allowed, container requests invalid:
      {scc: {defaultAddCapabilities: [foo]}, pod: {container: {capabilities: {add: [bar]}}}, passes: false}
    no required, allowed, container requests valid:
      {scc: {allowedCapabilities: [foo]}, pod: {container: {capabilities: {add: [foo]}}}, passes: true}
    no required, all allowed, container requests valid:
      {scc: {allowedCapabilities: ["*"]}, pod: {container: {capabilities: {add: [foo]}}}, passes: true}
    no required, allowed, container requests invalid:
      {scc: {allowedCapabilities: [foo]}, pod: {container: {capabilities: {add: [bar]}}}, passes: false}
    required, allowed, container requests valid required:
      scc: {defaultAddCapabilities: [foo], allowedCapabilities: [bar]}
      pod: {container: {capabilities: {add: [foo]}}}
      passes: true
    required, allowed, container requests valid allowed:
      scc: {defaultAddCapabilities: [foo], allowedCapabilities: [bar]}
      pod: {container: {capabilities: {add: [bar]}}}
      passes: true
    required, allowed, container requests invalid:
      scc: {defaultAddCapabilities: [foo], allowedCapabilities: [bar]}
      pod: {container: {capabilities: {add: [baz]}}}
      passes: false
    validation is case sensitive:
      {scc: {defaultAddCapabilities: [foo]}, pod: {container: {capabilities: {add: [FOO]}}}, passes: false}

- test: capabilities/TestValidateDrops
  each: {run: check-containers}
  rows:
    no required, no container requests: {passes: true}
    required, no container requests: {scc: {requiredDropCapabilities: [foo]}, passes: false}
    required, container requests valid:
      {scc: {requiredDropCapabilities: [foo]}, pod: {container: {capabilities: {drop: [foo]}}}, passes: true}
    required, container requests invalid:
      {scc: {requiredDropCapabilities: [foo]}, pod: {container: {capabilities: {drop: [bar]}}}, passes: false}
    validation is case sensitive:
      {scc: {requiredDropCapabilities: [foo]}, pod: {container: {capabilities: {drop: [FOO]}}}, passes: false}

- test: seccomp/TestGenerate
  each: {run: assign, scc: {seccompProfiles: [foo, bar]}}
  rows:
    empty allowed profiles: {scc: {seccompProfiles: []}, gives: {seccomp: {}}}
    nil allowed profiles: {scc: {}, gives: {seccomp: {}}}
    allow wildcard only: {scc: &any-profile {seccompProfiles: ["*"]}, gives: {seccomp: {}}}
    allow values: {gives: {seccomp/pod: foo}}
    allow wildcard and values: {scc: {seccompProfiles: ["*", foo, bar]}, gives: {seccomp/pod: foo}}
    pod profile already set - field: {pod: {context: &runtime {seccompProfile: {type: RuntimeDefault}}}, gives: {seccomp/pod: runtime/default}}
    pod profile already set - annotation: {pod: {seccomp: {pod: baz}}, gives: {seccomp/pod: baz}}
    pod profile already set - both set: {pod: {seccomp: {pod: baz}, context: *runtime}, gives: {seccomp/pod: baz}}

- test: seccomp/TestValidatePod
  each: {run: check-pod}
  rows:
    empty allowed profiles, no pod profile: {passes: true}
    empty allowed profiles, pod profile: {pod: {seccomp: {pod: foo}}, says: seccomp may not be set, errors: 1}
    good pod profile: {scc: &only-foo {seccompProfiles: [foo]}, pod: {seccomp: {pod: foo}}, passes: true}
    bad pod profile:
      scc: *only-foo
      pod: {seccomp: {pod: bar}}
      says: &not-bar "Forbidden: bar is not an allowed seccomp profile. Valid values are [foo]"
      errors: 1
    wildcard allows pod profile: {scc: *any-profile, pod: {seccomp: {pod: foo}}, passes: true}
    wildcard allows no profile: {scc: *any-profile, passes: true}
    valid profile in both the pod annotations and field:
      scc: &only-local {seccompProfiles: [localhost/foo]}
      pod: {seccomp: {pod: localhost/foo}, context: &local {seccompProfile: {type: Localhost, localhostProfile: foo}}}
      passes: true
    invalid pod field and no annotation:
      scc: *only-foo
      pod: {context: *local}
      says: "Forbidden: localhost/foo is not an allowed seccomp profile. Valid values are [foo]"
      errors: 1
    valid pod field and no annotation: {scc: *only-local, pod: {context: *local}, passes: true}
    docker/default policy allows runtime/default in pod annotation:
      {scc: &only-docker {seccompProfiles: [docker/default]}, pod: {seccomp: {pod: runtime/default}}, passes: true}
    docker/default policy allows runtime/default in pod field: {scc: *only-docker, pod: {context: *runtime}, passes: true}
    runtime/default policy allows docker/default in pod annotation:
      {scc: &only-runtime {seccompProfiles: [runtime/default]}, pod: {seccomp: {pod: docker/default}}, passes: true}
    specific profile does not allow any other profiles:
      scc: *only-runtime
      pod: {context: &unconfined {seccompProfile: {type: Unconfined}}}
      says: &not-unconfined unconfined is not an allowed seccomp profile. Valid values are [runtime/default]
      errors: 1

- test: seccomp/TestValidateContainer
  each: {run: check-containers}
  rows:
    empty allowed profiles, no container profile: {passes: true}
    empty allowed profiles, container profile: {pod: {seccomp: {container: foo}}, says: seccomp may not be set, errors: 1}
    good container profile: {scc: *only-foo, pod: {seccomp: {container: foo}}, passes: true}
    bad container profile: {scc: *only-foo, pod: {seccomp: {container: bar}}, says: *not-bar, errors: 1}
    wildcard allows container profile: {scc: *any-profile, pod: {seccomp: {container: foo}}, passes: true}
    wildcard allows no profile: {scc: *any-profile, passes: true}
    valid container field and no annotation: {scc: *only-local, pod: {container: *local}, passes: true}
    invalid container field and no annotation:
      scc: *only-local
      pod: {container: {seccompProfile: {type: Localhost, localhostProfile: bar}}}
      says: "Forbidden: localhost/bar is not an allowed seccomp profile. Valid values are [localhost/foo]"
      errors: 1
    runtime/default allows the profile of that type: {scc: *only-runtime, pod: {container: *runtime}, passes: true}
    specific profile does not allow any other profiles: {scc: *only-runtime, pod: {container: *unconfined}, says: *not-unconfined, errors: 1}

- test: selinux/TestMustRunAsValidate
  each: {run: check-pod, scc: {seLinuxContext: {type: MustRunAs, seLinuxOptions: &label {user: user, role: role, type: type, level: "s0:c0,c6"}}}}
  rows:
    invalid role: {pod: {context: {seLinuxOptions: {<<: *label, role: invalid}}}, says: "role: Invalid value", errors: 1}
    invalid user: {pod: {context: {seLinuxOptions: {<<: *label, user: invalid}}}, says: "user: Invalid value", errors: 1}
    levels are not equal:
      scc: {seLinuxContext: {type: MustRunAs, seLinuxOptions: {<<: *label, level: "s0:c1,c2"}}}
      pod: {context: {seLinuxOptions: {<<: *label, level: s0}}}
      says: "level: Invalid value"
      errors: 1
    levels differ by sensitivity:
      scc: {seLinuxContext: {type: MustRunAs, seLinuxOptions: {<<: *label, level: "s1:c6"}}}
      pod: {context: {seLinuxOptions: {<<: *label, level: "s0:c6"}}}
      says: "level: Invalid value"
      errors: 1
    levels differ by categories:
      scc: {seLinuxContext: {type: MustRunAs, seLinuxOptions: {<<: *label, level: "s0:c1,c7"}}}
      pod: {context: {seLinuxOptions: {<<: *label, level: "s0:c0,c8"}}}
      says: "level: Invalid value"
      errors: 1
    valid: {pod: {context: {seLinuxOptions: *label}}, passes: true}
    valid with different order of categories: {pod: {context: {seLinuxOptions: {<<: *label, level: "s0:c6,c0"}}}, passes: true}

- test: group/TestGenerate
  each: {run: assign, gives: {context: {fsGroup: 1, supplementalGroups: [1]}}}
  rows:
    multi value: {scc: {fsGroup: &wide {type: MustRunAs, ranges: [{min: 1, max: 2}]}, supplementalGroups: *wide}}
    single value: {scc: {fsGroup: &narrow {type: MustRunAs, ranges: [{min: 1, max: 1}]}, supplementalGroups: *narrow}}
    multi range: {scc: {fsGroup: &two {type: MustRunAs, ranges: [{min: 1, max: 1}, {min: 2, max: 500}]}, supplementalGroups: *two}}

- test: group/TestValidate
  each: {run: check-pod, scc: {supplementalGroups: {type: MustRunAs, ranges: [{min: 1, max: 3}]}}, passes: true}
  rows:
    nil security context: {passes: false}
    empty groups: {passes: false}
    not in range:
      scc: {supplementalGroups: {type: MustRunAs, ranges: [{min: 1, max: 3}, {min: 4, max: 4}]}}
      pod: {context: {supplementalGroups: [5]}}
      passes: false
    in range 1: {pod: {context: {supplementalGroups: [2]}}}
    in range boundry min: {pod: {context: {supplementalGroups: [1]}}}
    in range boundry max: {pod: {context: {supplementalGroups: [3]}}}
    singular range: {scc: {supplementalGroups: {type: MustRunAs, ranges: [{min: 4, max: 4}]}}, pod: {context: {supplementalGroups: [4]}}}

# The steps of the tests from here on have no names upstream.
- test: user/TestMustRunAsValidate
  each: {run: check-containers, scc: {runAsUser: {type: MustRunAs, uid: 1}}}
  rows:
    no user: {says: "runAsUser: Required value"}
    another user: {pod: {container: {runAsUser: 2}}, says: "runAsUser: Invalid value: 2: must be: 1"}
    the user: {pod: {container: {runAsUser: 1}}, passes: true}

- test: user/TestMustRunAsRangeValidate
  each: {run: check-containers, scc: {runAsUser: {type: MustRunAsRange, uidRangeMin: 1, uidRangeMax: 10}}}
  rows:
    no user: {says: "runAsUser: Required value"}
    below: {pod: {container: {runAsUser: 0}}, says: "runAsUser: Invalid value: 0: must be in the ranges: [1, 10]"}
    above: {pod: {container: {runAsUser: 11}}, says: "runAsUser: Invalid value: 11: must be in the ranges: [1, 10]"}
    within: {pod: {container: {runAsUser: 5}}, passes: true}

- test: user/TestNonRootValidate
  each: {run: check-containers, scc: {runAsUser: {type: MustRunAsNonRoot}}}
  rows:
    root: {pod: {container: {runAsUser: 0}}, says: "runAsUser: Invalid value: 0: running with the root UID is forbidden"}
    nothing set: {says: "runAsNonRoot: Required value: must be true"}
    root not ruled out: {pod: {container: {runAsNonRoot: false}}, says: "runAsNonRoot: Invalid value: false: must be true"}
    another user: {pod: {container: {runAsUser: 1}}, passes: true}
    root ruled out: {pod: {container: {runAsNonRoot: true}}, passes: true}

# Upstream tries each refused name in a pod of its own. Here they share one, and the errors are counted.
- test: sysctl/TestValidate
  each: {run: check-pod}
  rows:
    with catch-all wildcard and non-wildcard:
      scc: {allowedUnsafeSysctls: [a.b.c, "*"]}
      pod: {context: {sysctls: [{name: a}, {name: a.b}, {name: a.b.c}, {name: b}]}}
      passes: true
    without catch-all wildcard, allowed:
      scc: &prefixes {allowedUnsafeSysctls: [a.*, b.*, c.d.e, d.e.f.*]}
      pod: {context: {sysctls: [{name: a.b}, {name: b.c}, {name: c.d.e}, {name: d.e.f.g.h}]}}
      passes: true
    without catch-all wildcard, disallowed:
      scc: *prefixes
      pod: {context: {sysctls: [{name: a}, {name: b}, {name: c}, {name: c.d}, {name: d.e}, {name: d.e.f}]}}
      passes: false
      errors: 6
