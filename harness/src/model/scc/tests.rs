//! The default constraints at work, as a chart's author meets them.

use serde_json::{Value, json};

use super::*;
use crate::model::Json;

const NO_MATCH: &str = "unable to validate against any security context constraint: ";
const EVERYONE: [&str; 2] = ["restricted-v2", "restricted-v3"];

fn yaml(text: &str) -> Value {
    crate::yaml::parse("test", text).unwrap()
}

fn namespace_with(range: &str) -> Value {
    let annotations = json!({"openshift.io/sa.scc.uid-range": range, "openshift.io/sa.scc.mcs": "s0:c27,c19"});
    json!({"metadata": {"name": "shop", "annotations": annotations}})
}

fn shop() -> Value {
    namespace_with("1000750000/10000")
}

/// A pod with one container, `web`, unless `spec` has others.
fn pod(spec: &str, container_context: &str) -> Value {
    let mut pod = json!({"metadata": {}, "spec": {"containers": [{"name": "web", "securityContext": yaml(container_context)}]}});
    json_patch::merge(&mut pod["spec"], &yaml(spec));
    pod
}

fn decide(pass: fn(&Request) -> Decision, pod: &Value, namespace: &Value, constraints: &[Value], usable: &[&str]) -> Decision {
    let may_use = |constraint: &Value| usable.contains(&constraint.text("/metadata/name"));
    pass(&Request { pod, old: None, namespace, constraints, may_use: &may_use })
}

fn create(pod: &Value, usable: &[&str]) -> Decision {
    decide(admit, pod, &shop(), &defaults(), usable)
}

fn refusal(decision: Decision) -> String {
    let Decision::Refused(reason) = decision else { panic!("{decision:?}") };
    reason
}

fn admitted(decision: Decision) -> (String, Value) {
    let Decision::Admitted { constraint, pod } = decision else { panic!("{decision:?}") };
    (constraint, pod)
}

fn default_named(name: &str) -> Value {
    defaults().into_iter().find(|constraint| constraint["metadata"]["name"] == name).unwrap()
}

fn edits(pod: &Value, constraint: &str) -> Vec<String> {
    objections(pod, &shop(), &default_named(constraint)).iter().map(|one| format!("{}: {}", one.field, one.detail)).collect()
}

fn unusable(names: &str) -> String {
    let each = names.split(' ').map(|name| format!("provider {name:?}: Forbidden: not usable by user or serviceaccount"));
    each.collect::<Vec<_>>().join(", ")
}

#[test]
fn the_defaults_are_valid_and_tried_in_the_order_that_real_refusals_show() {
    assert!(defaults().iter().all(|constraint| invalid(constraint).is_empty() && with_defaults(constraint) == *constraint));
    let order = "anyuid restricted-v2 restricted-v3 restricted nested-container nonroot-v2 nonroot hostmount-anyuid \
        hostmount-anyuid-v2 hostnetwork-v2 hostnetwork hostaccess privileged";
    let reversed: Vec<_> = defaults().into_iter().rev().collect();
    let reason = refusal(decide(admit, &pod("{}", "{}"), &shop(), &reversed, &[]));
    assert!(reason.starts_with(&format!("{NO_MATCH}[{}, no access to scc/restricted", unusable(order))), "{reason}");
}

#[test]
fn a_plain_pod_gets_the_namespaces_ids_and_then_passes_validation() {
    let (constraint, mutated) = admitted(create(&json!({"spec": {"containers": [{"name": "web"}]}}), &EVERYONE));
    let expected = yaml(
        r#"
        metadata: {annotations: {openshift.io/scc: restricted-v2, seccomp.security.alpha.kubernetes.io/pod: runtime/default}}
        spec:
          securityContext: {fsGroup: 1000750000, seLinuxOptions: {level: "s0:c27,c19"}, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: web
              securityContext:
                {runAsUser: 1000750000, runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        "#,
    );
    assert_eq!((constraint.as_str(), &mutated), ("restricted-v2", &expected));
    assert_eq!(admitted(decide(validate, &mutated, &shop(), &defaults(), &EVERYONE)), (constraint, expected));
}

/// projectnessie/nessie#11823, whose account could use `anyuid`.
#[test]
fn a_fixed_user_with_seccomp_is_refused_as_reported() {
    let spec = "{securityContext: {fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}, \
        containers: [{name: nessie, securityContext: {runAsUser: 10000}}]}";
    let mut before_4_20 = defaults();
    before_4_20.retain(|constraint| !constraint.has("/userNamespaceLevel"));
    let reported = format!(
        "{NO_MATCH}[pod.metadata.annotations[seccomp.security.alpha.kubernetes.io/pod]: Forbidden: seccomp may not be set, \
        pod.metadata.annotations[container.seccomp.security.alpha.kubernetes.io/nessie]: Forbidden: seccomp may not be set, \
        provider restricted-v2: .spec.securityContext.fsGroup: Invalid value: []int64{{10001}}: 10001 is not an allowed group, \
        provider restricted-v2: .containers[0].runAsUser: Invalid value: 10000: must be in the ranges: [1000750000, 1000759999], \
        {}",
        unusable("restricted nonroot-v2 nonroot hostmount-anyuid hostmount-anyuid-v2")
    );
    let reason = refusal(decide(admit, &pod(spec, "{}"), &shop(), &before_4_20, &["anyuid", "restricted-v2"]));
    assert!(reason.starts_with(&reported), "{reason}");
}

/// IBM/ibm-spectrum-scale-csi#1257 and democratic-csi/democratic-csi#429.
#[test]
fn access_to_the_host_is_refused_as_reported() {
    let (start, volume) =
        (unusable("anyuid"), r#"spec.volumes[0]: Invalid value: "hostPath": hostPath volumes are not allowed to be used"#);
    let reason = refusal(create(&pod("{volumes: [{hostPath: {}}]}", "{privileged: true}"), &["restricted-v2"]));
    let privileged =
        "provider restricted-v2: .containers[0].privileged: Invalid value: true: Privileged containers are not allowed";
    assert!(reason.starts_with(&format!("{NO_MATCH}[{start}, {volume}, {privileged}, provider \"")), "{reason}");

    let reason = refusal(create(&pod("{hostNetwork: true, hostIPC: true, volumes: [{hostPath: {}}]}", "{}"), &EVERYONE));
    let reported = format!(
        "{NO_MATCH}[{start}, \
        provider restricted-v2: .spec.securityContext.hostNetwork: Invalid value: true: Host network is not allowed to be used, \
        provider restricted-v2: .spec.securityContext.hostIPC: Invalid value: true: Host IPC is not allowed to be used, {volume}"
    );
    assert!(reason.starts_with(&reported), "{reason}");
    assert_eq!(reason.matches(volume).count(), 1, "two constraints object in the same words");
}

#[test]
fn the_validating_pass_refuses_what_a_later_webhook_adds() {
    let (_, mut pinned) = admitted(create(&pod("{}", "{}"), &EVERYONE));
    pinned["metadata"]["annotations"]["openshift.io/required-scc"] = json!("restricted-v2");
    let check = |pod: &Value| refusal(decide(validate, pod, &shop(), &defaults(), &EVERYONE));
    pinned["spec"]["initContainers"] = yaml("[{name: proxy}]");
    assert_eq!(check(&pinned), format!("{NO_MATCH}[]"));
    pinned["spec"]["initContainers"][0]["ports"] = yaml("[{hostPort: 80}]");
    let port = ".initContainers[0].hostPort: Invalid value: 80: Host ports are not allowed to be used";
    let each = format!("provider restricted-v2: .initContainers[0]{port} provider restricted-v2: .containers[0]{port}");
    assert_eq!(check(&pinned), format!("{NO_MATCH}[{each}]"));
    pinned["metadata"]["annotations"]["openshift.io/scc"] = json!("anyuid");
    assert_eq!(check(&pinned), "required scc/restricted-v2 does not match the suggested scc/anyuid");
}

#[test]
fn one_constraint_that_cannot_be_built_stops_every_pod() {
    let mut constraints = defaults();
    constraints
        .push(with_defaults(&yaml("{metadata: {name: own}, runAsUser: {type: MustRunAs}, seLinuxContext: {type: RunAsAny}}")));
    let reason = refusal(decide(admit, &pod("{}", "{}"), &shop(), &constraints, &EVERYONE));
    assert_eq!(reason, "error creating provider for SCC own in namespace shop: MustRunAs requires a UID");
}

#[test]
fn a_namespace_needs_well_formed_ranges_unless_it_is_exempt() {
    let decision = |namespace: &Value| decide(admit, &pod("{}", "{}"), namespace, &[default_named("restricted-v2")], &EVERYONE);
    let bare = yaml("{metadata: {name: shop}}");
    assert!(super::namespace::awaited(&bare).is_err() && super::namespace::awaited(&shop()).is_ok());
    assert_eq!(
        refusal(decision(&bare)),
        r#"error fetching namespace "shop": unable to find annotation openshift.io/sa.scc.uid-range"#
    );
    let faults = [
        ("", "found annotation openshift.io/sa.scc.uid-range but it was empty"),
        ("many", "expected integer"),
        ("1000", "unexpected EOF"),
        ("1000:2000", "input does not match format"),
        ("5000000000/10", "unsigned integer overflow on token 5000000000"),
    ];
    for (range, fault) in faults {
        let start = "unable to find pre-allocated uid annotation for namespace shop while trying to configure SCC restricted-v2";
        assert_eq!(refusal(decision(&namespace_with(range))), format!("{start}: {fault}"));
    }
    let at_level = |level| json!({"metadata": {"name": "shop", "labels": {"openshift.io/run-level": level}}});
    for namespace in [yaml("{metadata: {name: default}}"), at_level("0"), at_level("1")] {
        assert_eq!(decision(&namespace), Decision::Ignored);
    }
    assert!(
        !super::namespace::is_exempt(&at_level(""))
            && !super::namespace::is_exempt(&yaml("{metadata: {name: openshift-operators}}"))
    );
}

#[test]
fn a_default_of_no_escalation_spares_a_privileged_container() {
    let mut constraint = default_named("privileged");
    constraint["defaultAllowPrivilegeEscalation"] = json!(false);
    let assigned = |context| {
        let (_, mutated) =
            admitted(decide(admit, &pod("{}", context), &shop(), std::slice::from_ref(&constraint), &["privileged"]));
        mutated.at("/spec/containers/0/securityContext/allowPrivilegeEscalation").as_bool()
    };
    assert_eq!(["{}", "{privileged: true}", "{capabilities: {add: [CAP_SYS_ADMIN]}}"].map(assigned), [Some(false), None, None]);
}

#[test]
fn objections_name_each_field_once_where_it_was_written() {
    let spec = "
        securityContext: {runAsUser: 1001, fsGroup: 1001, seLinuxOptions: {}, sysctls: [{name: net.core.somaxconn}]}
        volumes: [{name: logs, hostPath: {path: /var/log}}, {name: scratch, emptyDir: {}}]
        initContainers: [{name: setup, securityContext: {runAsUser: 0, privileged: true}}]
        containers:
          - {name: web, securityContext: {capabilities: {add: [NET_ADMIN, NET_BIND_SERVICE, NET_RAW]}}}
          - {name: metrics, ports: [{containerPort: 9100, hostPort: 9100}], securityContext: {allowPrivilegeEscalation: true}}
        ";
    let expected = [
        "securityContext.fsGroup: remove it",
        "securityContext.seLinuxOptions: remove it",
        "securityContext.sysctls[net.core.somaxconn]: remove it",
        "volumes[logs].hostPath: use another type of volume",
        "initContainers[setup].securityContext.runAsUser: remove it",
        "initContainers[setup].securityContext.privileged: set it to false",
        "containers[metrics].ports[9100].hostPort: remove it",
        "securityContext.runAsUser: remove it",
        "containers[web].securityContext.capabilities.add: remove NET_ADMIN, NET_RAW",
        "containers[metrics].securityContext.allowPrivilegeEscalation: set it to false",
    ];
    assert_eq!(edits(&pod(spec, "{}"), "restricted-v2"), expected);
    assert!(edits(&pod(spec, "{}"), "privileged").is_empty());
}

#[test]
fn objections_blame_no_field_that_admission_or_kubernetes_set() {
    let mut confined = pod("{securityContext: {seccompProfile: {type: RuntimeDefault}}}", "{}");
    assert_eq!(edits(&confined, "anyuid"), ["securityContext.seccompProfile: remove it"]);
    confined["metadata"]["annotations"] = yaml("{container.seccomp.security.alpha.kubernetes.io/web: unconfined}");
    assert_eq!(
        edits(&confined, "restricted-v2"),
        ["metadata.annotations[container.seccomp.security.alpha.kubernetes.io/web]: remove it"]
    );
    let on_host = pod("{hostNetwork: true, containers: [{name: web, ports: [{containerPort: 80, hostPort: 80}]}]}", "{}");
    assert_eq!(edits(&on_host, "restricted-v2"), ["hostNetwork: set it to false"]);
}

#[test]
fn objections_uncover_the_pods_value_behind_a_containers() {
    let twice = pod("{securityContext: {runAsUser: 1001}}", "{runAsUser: 1001}");
    assert_eq!(
        edits(&twice, "restricted-v2"),
        ["containers[web].securityContext.runAsUser: remove it", "securityContext.runAsUser: remove it"]
    );
    let covered = pod("{securityContext: {runAsUser: 1001}}", "{runAsUser: 1000750001}");
    assert!(edits(&covered, "restricted-v2").is_empty());
}

#[test]
fn the_least_grant_goes_by_privilege_and_not_by_priority() {
    let cases = [
        ("{}", "{}", "restricted-v2"),
        ("{}", "{runAsUser: 1001}", "nonroot-v2"),
        ("{hostUsers: false}", "{runAsUser: 1001}", "restricted-v3"),
        ("{}", "{allowPrivilegeEscalation: true}", "restricted"),
        ("{}", "{runAsUser: 0}", "anyuid"),
        ("{}", "{runAsUser: 0, seccompProfile: {type: RuntimeDefault}}", "privileged"),
        ("{hostNetwork: true}", "{}", "hostnetwork-v2"),
        ("{hostPID: true}", "{}", "hostaccess"),
        // This `-v2` allows more than its twin: any SELinux label.
        ("{volumes: [{hostPath: {}}]}", "{}", "hostmount-anyuid"),
        ("{volumes: [{hostPath: {}}]}", "{seLinuxOptions: {type: spc_t}}", "hostmount-anyuid-v2"),
    ];
    for (spec, context, least) in cases {
        assert_eq!(least_grant(&pod(spec, context), &shop(), &defaults()).as_deref(), Some(least), "{spec} {context}");
    }
    let mut pinned = pod("{}", "{runAsUser: 0}");
    pinned["metadata"]["annotations"] = yaml("{openshift.io/required-scc: restricted-v2}");
    assert_eq!(least_grant(&pinned, &shop(), &defaults()), None);
}

#[test]
fn a_written_constraint_gains_every_required_field_and_loses_empty_optional_ones() {
    let stored =
        with_defaults(&yaml("{metadata: {name: own}, allowedCapabilities: [], seccompProfiles: [], fsGroup: null, users: null}"));
    assert!(schema().texts("/required").all(|field| stored.get(field).is_some()));
    assert!(stored.entries("").all(|(field, _)| schema()["properties"][field].is_object()));
    assert_eq!(stored.get("seccompProfiles"), None);
    let parts = ["allowedCapabilities", "defaultAddCapabilities", "users", "fsGroup", "allowPrivilegeEscalation"];
    assert_eq!(json!(parts.map(|field| &stored[field])), yaml("[[], null, [], {type: RunAsAny}, true]"));
    let mistyped = yaml("{allowHostPID: sure}");
    assert_eq!(with_defaults(&mistyped), mistyped);
}

#[test]
fn the_flag_for_host_directories_overrules_the_list_of_volumes() {
    let volumes = |flag: bool, listed: &str| {
        with_defaults(&json!({"allowHostDirVolumePlugin": flag, "volumes": yaml(listed)}))["volumes"].take()
    };
    assert_eq!(volumes(false, "[secret, hostPath, configMap]"), yaml("[configMap, secret]"));
    assert_eq!(volumes(true, "[secret]"), yaml("[hostPath, secret]"));
    assert_eq!(
        [volumes(false, "[]"), volumes(true, "[]"), volumes(true, "null")],
        [json!(["none"]), json!(["hostPath"]), json!(["*"])]
    );
    let rest = volumes(false, "['*']");
    assert!(rest.list("").len() == 29 && rest.texts("").all(|kind| kind != "hostPath"));
}

#[test]
fn an_invalid_constraint_is_refused_field_by_field() {
    let cases = [
        ("{priority: -1}", "priority: Invalid value: -1: priority cannot be negative"),
        ("{runAsUser: {uid: -1}}", "runAsUser.uid: Invalid value: -1: uid cannot be negative"),
        (
            "{seLinuxContext: null}",
            r#"seLinuxContext.type: Invalid value: "": invalid strategy type.  Valid values are MustRunAs, RunAsAny"#,
        ),
        (
            "{fsGroup: {type: MayRunAs}}",
            r#"fsGroup.type: Unsupported value: "MayRunAs": supported values: "MustRunAs", "RunAsAny""#,
        ),
        (
            "{fsGroup: {ranges: [{min: 2, max: 1}]}}",
            "fsGroup.ranges[0].min: Invalid value: v1.IDRange{Min:2, Max:1}: min cannot be greater",
        ),
        (
            "{allowedCapabilities: [ALL]}",
            r#"allowedCapabilities: Invalid value: "ALL": capability is listed in allowedCapabilities and"#,
        ),
        (
            "{allowedCapabilities: ['*']}",
            r#"requiredDropCapabilities: Invalid value: []v1.Capability{"ALL"}: required capabilities must"#,
        ),
        ("{defaultAllowPrivilegeEscalation: true}", "defaultAllowPrivilegeEscalation: Invalid value: true: Cannot set"),
        (
            "{volumes: [none], allowHostDirVolumePlugin: true}",
            r#"volumes: Invalid value: []v1.FSType{"hostPath", "none"}: if 'none'"#,
        ),
        (
            "{allowedFlexVolumes: [{driver: a}]}",
            r#"allowedFlexVolumes: Invalid value: []v1.AllowedFlexVolume{v1.AllowedFlexVolume{Driver:"a"}}"#,
        ),
        (
            "{volumes: [flexVolume], allowedFlexVolumes: [{}]}",
            "allowedFlexVolumes[0].driver: Required value: must specify a driver",
        ),
        ("{forbiddenSysctls: [a.*.b]}", r#"forbiddenSysctls[0]: Invalid value: "a.*.b": must have at most 253 characters"#),
        ("{forbiddenSysctls: ['*', a]}", "forbiddenSysctls.items: Forbidden: if '*' is present, must not specify other sysctls"),
        (
            "{allowedUnsafeSysctls: [a.*], forbiddenSysctls: [a.b]}",
            r#"forbiddenSysctls[0]: Invalid value: "a.b": sysctl overlaps with a.*"#,
        ),
    ];
    for (patch, start) in cases {
        let mut constraint = default_named("restricted-v2");
        json_patch::merge(&mut constraint, &yaml(patch));
        let errors = invalid(&constraint);
        assert!(errors.len() == 1 && errors[0].starts_with(start), "{patch}: {errors:?}");
    }
}
