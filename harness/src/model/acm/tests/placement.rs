use super::*;

const SUBJECT: &str = "kind: Policy, name: base";

pub fn binding(name: &str, subject: &str, rest: &str) -> Object {
    let reference = format!("placementRef: {{apiGroup: {CLUSTERS}, kind: Placement, name: where}}");
    of_policies(
        "PlacementBinding",
        &format!("fleet/{name}"),
        &format!("{reference}, subjects: [{{apiGroup: {POLICIES}, {subject}}}], {rest}"),
    )
}

pub fn bound(set: &str) -> Object {
    of_clusters("ManagedClusterSetBinding", &format!("fleet/{set}"), &format!("spec: {{clusterSet: {set}}}"))
}

pub fn placement(spec: &str) -> Object {
    of_clusters("Placement", "fleet/where", &format!("spec: {{{spec}}}"))
}

fn hub(more: &[Object]) -> Store {
    let west = of_clusters("ManagedCluster", "west", "status: {clusterClaims: [{name: region, value: eu}]}");
    let lab = of_clusters("ManagedCluster", "lab", &format!("metadata: {{labels: {{{CLUSTERS}/clusterset: labs}}}}"));
    [east(), west, lab, binding("bind", SUBJECT, "")].into_iter().chain(more.iter().cloned()).collect()
}

fn chosen(more: &[Object]) -> String {
    placed(&hub(more), &policy(&[]).into()).map_or_else(|why| why.to_string(), |names| names.join(" "))
}

#[test]
fn a_placement_sees_only_the_sets_bound_to_its_namespace() {
    assert_eq!(chosen(&[placement("")]), "");
    assert_eq!(chosen(&[placement(""), bound("default")]), "east west");
    assert_eq!(chosen(&[placement(""), bound("global")]), "east lab west");
    assert_eq!(chosen(&[placement(""), bound("labs")]), "", "the set does not exist");
    let labs = of_clusters("ManagedClusterSet", "labs", "");
    assert_eq!(chosen(&[placement("clusterSets: [labs]"), bound("labs"), bound("default"), labs]), "lab");
}

#[test]
fn one_predicate_is_enough_and_a_taint_needs_a_toleration() {
    let by_label = "{requiredClusterSelector: {labelSelector: {matchLabels: {tier: edge}}}}";
    let by_claim = "{requiredClusterSelector: {claimSelector: {matchExpressions: [{key: region, operator: In, values: [eu]}]}}}";
    assert_eq!(chosen(&[bound("global"), placement(&format!("predicates: [{by_label}]"))]), "east");
    assert_eq!(chosen(&[bound("global"), placement(&format!("predicates: [{by_label}, {by_claim}]"))]), "east west");
    let tainted = of_clusters("ManagedCluster", "west", "spec: {taints: [{key: gpu, effect: NoSelect}]}");
    assert_eq!(chosen(&[bound("default"), placement(""), tainted.clone()]), "east");
    assert_eq!(chosen(&[bound("default"), placement("tolerations: [{key: gpu, operator: Exists}]"), tainted]), "east west");
}

#[test]
fn a_choice_that_the_scheduler_would_make_is_not_guessed() {
    assert_eq!(chosen(&[bound("default"), placement("numberOfClusters: 2")]), "east west");
    assert!(chosen(&[bound("default"), placement("numberOfClusters: 1")]).ends_with("is not modelled"));
    let by_cel = "predicates: [{requiredClusterSelector: {celSelector: {celExpressions: ['true']}}}]";
    assert!(chosen(&[bound("default"), placement(by_cel)]).ends_with("is not modelled"));
}

#[test]
fn a_rule_needs_no_set() {
    let by_rule = |spec: &str| {
        let mut binding = binding("bind", SUBJECT, "").into_value();
        binding["placementRef"] = yaml("{apiGroup: apps.open-cluster-management.io, kind: PlacementRule, name: where}");
        chosen(&[binding.into(), object("apps.open-cluster-management.io/v1", "PlacementRule", "fleet/where", spec)])
    };
    assert_eq!(by_rule("spec: {clusterConditions: [{type: ManagedClusterConditionAvailable, status: 'True'}]}"), "east lab west");
    assert_eq!(by_rule("spec: {clusterSelector: {matchLabels: {tier: edge}}}"), "east");
    assert_eq!(by_rule("spec: {clusters: [{name: lab}]}"), "lab");
}

#[test]
fn a_set_of_policies_places_its_members_and_a_restricted_binding_nothing() {
    let with = |more: &[Object]| chosen(&[&[bound("default"), placement("")], more].concat());
    let set = |spec| [binding("bind", "kind: PolicySet, name: all", ""), of_policies("PolicySet", "fleet/all", spec)];
    assert_eq!(with(&set("spec: {policies: [base]}")), "east west");
    assert_eq!(with(&set("spec: {policies: [other]}")), "");
    assert_eq!(with(&set("spec: {policies: [base], exclusions: [{policyName: base, clusterNames: [east]}]}")), "west");
    assert_eq!(with(&[binding("bind", SUBJECT, "subFilter: restricted")]), "");
    let disabled = of_policies("Policy", "fleet/base", "spec: {disabled: true}");
    assert_eq!(placed(&hub(&[bound("default"), placement("")]), &disabled), Ok(Vec::new()));
}

#[test]
fn the_status_names_the_bindings_and_the_worst_cluster_decides() {
    let (hub, policy) = (hub(&[placement("")]), policy(&[]).into());
    assert_eq!(status(&hub, &policy, &[]), yaml("placement: [{placementBinding: bind, placement: where}]"));
    assert_eq!(status(&Store::default(), &policy, &[]), json!({}));
    let with_west = |compliance| status(&hub, &policy, &[("west".into(), compliance), ("east".into(), Compliance::Compliant)]);
    assert_eq!(with_west(Compliance::Compliant)["compliant"], "Compliant");
    assert_eq!(with_west(Compliance::NonCompliant)["compliant"], "NonCompliant");
    assert!(!with_west(Compliance::Unknown).has("/compliant"));
    assert_eq!(
        with_west(Compliance::Pending)["status"][0],
        yaml("{clustername: east, clusternamespace: east, compliant: Compliant}")
    );
}
