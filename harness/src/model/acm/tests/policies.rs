use super::placement::{binding, bound, placement};
use super::*;

fn settings(path: &str) -> Object {
    core("ConfigMap", path, "data: {mode: fast}")
}

fn on_spoke(spec: Value, spoke: &[Object]) -> Vec<String> {
    outline(&ask(policy(&[configuration("one", spec)]), &[], spoke))
}

#[test]
fn the_policys_action_wins_except_over_informonly() {
    let enforces = |outer: &str, inner: &str, hub: &[Object]| {
        let mut spec = must_have(&[settings("shop/a")]);
        spec["remediationAction"] = inner.into();
        let mut policy = policy(&[configuration("one", spec)]);
        policy["spec"]["remediationAction"] = outer.into();
        ask(policy, hub, &[])[0].as_ref().unwrap().is_enforced
    };
    assert!(enforces("Enforce", "inform", &[]) && enforces("", "enforce", &[]));
    assert!(!enforces("inform", "enforce", &[]) && !enforces("enforce", "InformOnly", &[]) && !enforces("", "", &[]));
    let overriding = binding("more", "kind: Policy, name: base", "bindingOverrides: {remediationAction: enforce}");
    assert!(enforces("inform", "inform", &[east(), bound("default"), placement(""), overriding]));
}

#[test]
fn the_selector_gives_a_namespace_to_objects_that_lack_one() {
    let spoke = ["shop-a", "shop-b", "mail"].map(|name| core("Namespace", name, ""));
    let mut spec = must_have(&[settings("a"), settings("mail/b"), core("Namespace", "new", "")]);
    assert!(on_spoke(spec.clone(), &spoke)[0].contains("has no namespace"));
    spec["namespaceSelector"] = yaml("{include: ['shop-*'], exclude: [shop-b]}");
    assert_eq!(on_spoke(spec, &spoke), ["ConfigMap/shop-a/a", "ConfigMap/mail/b", "Namespace/new"]);
}

#[test]
fn a_templated_namespace_must_be_one_that_the_selector_finds() {
    let mut spec = must_have(&[settings(r#"{{ print "shop" }}/a"#)]);
    assert_eq!(on_spoke(spec.clone(), &[]), ["ConfigMap/shop/a"]);
    spec["namespaceSelector"] = yaml("include: [shop]");
    assert!(on_spoke(spec.clone(), &[])[0].contains("namespaceSelector"));
    assert_eq!(on_spoke(spec, &[core("Namespace", "shop", "")]), ["ConfigMap/shop/a"]);
}

#[test]
fn a_part_that_does_not_resolve_leaves_the_others() {
    let reader = core("ConfigMap", "shop/b", r#"data: {mode: '{{ fromConfigMap "shop" "a" "mode" }}'}"#);
    let spec = must_have(&[reader, object("example.test/v1", "Unheard", "x", ""), settings("shop/a")]);
    let certificates = json!({"objectDefinition": of_policies("CertificatePolicy", "expiry", "")});
    assert_eq!(
        outline(&ask(policy(&[certificates, configuration("one", spec)]), &[], &[])),
        [
            "CertificatePolicy expiry is not modelled",
            "a template reads ConfigMap/shop/a, which does not exist",
            "the cluster does not serve Unheard of example.test/v1",
            "ConfigMap/shop/a"
        ]
    );
}

#[test]
fn an_object_without_a_name_is_only_checked_unless_a_selector_names_it() {
    let mut spec = must_have(&[settings("shop/")]);
    assert!(on_spoke(spec.clone(), &[settings("shop/a")]).is_empty());
    assert_eq!(on_spoke(spec.clone(), &[core("ConfigMap", "shop/a", "")]), ["no ConfigMap is as the policy describes it"]);
    spec["object-templates"][0]["objectSelector"] = yaml("matchLabels: {app: web}");
    spec["object-templates"][0]["objectDefinition"]["data"]["mode"] = r#"{{ skipObject (eq .ObjectName "c") }}"#.into();
    let labelled = |path| core("ConfigMap", path, "metadata: {labels: {app: web}}");
    assert_eq!(on_spoke(spec, &[settings("shop/a"), labelled("shop/b"), labelled("shop/c")]), ["ConfigMap/shop/b"]);
}

#[test]
fn a_policy_waits_for_another_on_the_same_cluster() {
    let mut waiting = policy(&[configuration("one", must_have(&[settings("shop/a")]))]);
    waiting["spec"]["dependencies"] = yaml("[{kind: Policy, name: first, compliance: Compliant}]");
    let first = |cluster| {
        [of_policies("Policy", "fleet/first", &format!("status: {{status: [{{clustername: {cluster}, compliant: Compliant}}]}}"))]
    };
    assert_eq!(outline(&ask(waiting.clone(), &first("east"), &[])), ["ConfigMap/shop/a"]);
    assert_eq!(outline(&ask(waiting.clone(), &first("west"), &[])), ["waits for Policy first to be Compliant"]);
    waiting["spec"]["policy-templates"][0]["ignorePending"] = true.into();
    assert!(ask(waiting, &[], &[]).is_empty());
}

#[test]
fn a_template_waits_for_another_and_a_ring_waits_for_ever() {
    let after = |name: &str, other: &str| {
        let mut entry = configuration(name, must_have(&[settings(&format!("shop/{name}"))]));
        entry["extraDependencies"] = json!([{"kind": "ConfigurationPolicy", "name": other, "compliance": "Compliant"}]);
        entry
    };
    let chain = policy(&[configuration("a", must_have(&[settings("shop/a")])), after("b", "a")]);
    assert_eq!(outline(&ask(chain.clone(), &[], &[]))[1], "waits for ConfigurationPolicy a to be Compliant");
    assert_eq!(outline(&ask(chain, &[], &[settings("shop/a")]))[1], "ConfigMap/shop/b");
    let ring = outline(&ask(policy(&[after("a", "b"), after("b", "a")]), &[], &[]));
    assert_eq!(ring, ["waits for ConfigurationPolicy b to be Compliant", "waits for ConfigurationPolicy a to be Compliant"]);
}

#[test]
fn an_operator_policy_adds_a_group_only_where_there_is_none() {
    let outline_of = |subscription: &str, spoke: &[Object]| {
        let definition = of_policies("OperatorPolicy", "db", &format!("spec: {{subscription: {{name: db, {subscription}}}}}"));
        outline(&ask(policy(&[json!({"objectDefinition": definition})]), &[], spoke))
    };
    let full = "namespace: data, source: ours, sourceNamespace: catalogs";
    assert_eq!(outline_of(full, &[]), ["Namespace/data", "OperatorGroup/data/data", "Subscription/data/db"]);
    let group = object("operators.coreos.com/v1", "OperatorGroup", "data/theirs", "");
    assert_eq!(outline_of(full, &[group]), ["Namespace/data", "Subscription/data/db"]);
    assert!(outline_of("channel: stable", &[])[0].ends_with("is not modelled"));
}

#[test]
fn a_malformed_template_is_a_violation() {
    for definition in ["3", "{kind: Secret}", "{apiVersion: v1, kind: Node, metadata: text}"] {
        let spec = json!({"object-templates": [{"complianceType": "musthave", "objectDefinition": yaml(definition)}]});
        assert!(matches!(ask(policy(&[configuration("one", spec)]), &[], &[])[..], [Err(Unresolved::Failed(_))]), "{definition}");
    }
}
