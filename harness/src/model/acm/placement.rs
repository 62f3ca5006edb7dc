//! From a Policy, through its PlacementBindings, to the clusters that get it.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{CLUSTERS, POLICIES, Resolved, unsupported};
use crate::model::{Json, Key, Object, Store, selector::picks};

const RULES: &str = "apps.open-cluster-management.io";
const SET_LABEL: &str = "cluster.open-cluster-management.io/clusterset";
/// ACM itself binds the set `global` to this namespace.
const GLOBAL_NAMESPACE: &str = "open-cluster-management-global-set";

/// One way in which a PlacementBinding names a Policy.
pub(super) struct Binding<'a> {
    pub object: &'a Object,
    /// The PolicySet, unless the Policy is named itself.
    pub set: Option<&'a Object>,
    /// The Placement or PlacementRule, if it exists.
    pub placement: Option<&'a Object>,
}

impl Binding<'_> {
    /// A restricted binding only overrides the action, on clusters that another binding chose.
    pub fn is_restricted(&self) -> bool {
        self.object["subFilter"] == "restricted"
    }

    fn clusters(&self, hub: &Store, policy: &Object) -> Resolved<Vec<String>> {
        let mut chosen = match self.placement {
            None => Vec::new(),
            Some(rule) if rule.kind() == "PlacementRule" => by_rule(hub, rule)?,
            Some(placement) => by_placement(hub, placement)?,
        };
        let exclusions = self.set.iter().flat_map(|set| set.list("/spec/exclusions"));
        let excluded: Vec<_> = exclusions
            .filter(|entry| entry["policyName"] == policy.name())
            .flat_map(|entry| entry.texts("/clusterNames"))
            .collect();
        chosen.retain(|name| !excluded.contains(&name.as_str()));
        Ok(chosen)
    }
}

pub(super) fn bindings<'a>(hub: &'a Store, policy: &'a Object) -> Vec<Binding<'a>> {
    let beside = |group, kind, name| hub.get(&Key::new(group, kind, policy.namespace(), name));
    let mut found = Vec::new();
    for object in hub.in_namespace(POLICIES, "PlacementBinding", policy.namespace()) {
        let placement = match (object.text("/placementRef/apiGroup"), object.text("/placementRef/kind")) {
            (group, kind) if [(CLUSTERS, "Placement"), (RULES, "PlacementRule")].contains(&(group, kind)) => {
                beside(group, kind, object.text("/placementRef/name"))
            }
            _ => continue,
        };
        for subject in object.list("/subjects").iter().filter(|subject| subject["apiGroup"] == POLICIES) {
            let holds_policy = |set: &&Object| set.texts("/spec/policies").any(|name| name == policy.name());
            let set = beside(POLICIES, subject.text("/kind"), subject.text("/name")).filter(holds_policy);
            if set.is_some() || (subject["kind"] == "Policy" && subject["name"] == policy.name()) {
                found.push(Binding { object, set, placement });
            }
        }
    }
    found
}

/// The names of the ManagedClusters that get the Policy, in order. The only error is `Unsupported`.
pub fn placed(hub: &Store, policy: &Object) -> Resolved<Vec<String>> {
    let mut names = BTreeSet::new();
    for binding in bindings(hub, policy).iter().filter(|binding| !binding.is_restricted() && !policy.is_true("/spec/disabled")) {
        names.extend(binding.clusters(hub, policy)?);
    }
    Ok(names.into_iter().collect())
}

/// Whether a binding turns the Policy's action into `enforce` on this cluster.
pub(super) fn is_overridden(hub: &Store, policy: &Object, cluster: &str) -> Resolved<bool> {
    for binding in bindings(hub, policy) {
        if binding.object.text("/bindingOverrides/remediationAction").eq_ignore_ascii_case("enforce")
            && binding.clusters(hub, policy)?.iter().any(|name| name == cluster)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// With the two labels that the hub gives a cluster that lacks them.
pub(super) fn labels_of(cluster: &Object) -> Value {
    let mut labels = cluster.at("/metadata/labels").as_object().cloned().unwrap_or_default();
    labels.entry("name").or_insert(cluster.name().into());
    labels.entry(SET_LABEL).or_insert("default".into());
    labels.into()
}

fn managed(hub: &Store) -> impl Iterator<Item = &Object> {
    hub.of_kind(CLUSTERS, "ManagedCluster").filter(|cluster| !cluster.is_terminating())
}

/// Here a selector that is left out picks everything.
fn allows(selector: &Value, labels: &Value) -> bool {
    selector.is_null() || picks(selector, labels)
}

fn by_placement(hub: &Store, placement: &Object) -> Resolved<Vec<String>> {
    let predicates = placement.list("/spec/predicates");
    if predicates.iter().any(|predicate| !predicate.list("/requiredClusterSelector/celSelector/celExpressions").is_empty()) {
        return unsupported(format!("the celSelector of {}", placement.key()));
    }
    let bound = hub.in_namespace(CLUSTERS, "ManagedClusterSetBinding", placement.namespace());
    let mut sets: Vec<_> = bound.map(|binding| binding.text("/spec/clusterSet")).collect();
    sets.extend((placement.namespace() == GLOBAL_NAMESPACE).then_some("global"));
    let wanted = placement.list("/spec/clusterSets");
    sets.retain(|set| wanted.is_empty() || wanted.iter().any(|name| name == set));

    let suits = |cluster: &&Object| {
        let labels = labels_of(cluster);
        let claims = cluster.list("/status/clusterClaims").iter();
        let claims: Value =
            claims.map(|claim| (claim.text("/name").to_owned(), claim["value"].clone())).collect::<Map<_, _>>().into();
        let holds = |predicate: &Value| {
            let selectors = &predicate["requiredClusterSelector"];
            allows(&selectors["labelSelector"], &labels) && allows(&selectors["claimSelector"], &claims)
        };
        sets.iter().any(|set| is_in_set(hub, set, &labels))
            && (predicates.is_empty() || predicates.iter().any(holds))
            && cluster.list("/spec/taints").iter().all(|taint| tolerates(placement, taint))
    };
    at_most(placement, "numberOfClusters", managed(hub).filter(suits))
}

fn is_in_set(hub: &Store, name: &str, labels: &Value) -> bool {
    match hub.get(&Key::new(CLUSTERS, "ManagedClusterSet", "", name)) {
        Some(set) if set.text("/spec/clusterSelector/selectorType") == "LabelSelector" => {
            picks(set.at("/spec/clusterSelector/labelSelector"), labels)
        }
        Some(_) => labels[SET_LABEL] == name,
        // The hub makes these two by itself.
        None => name == "global" || (name == "default" && labels[SET_LABEL] == name),
    }
}

fn tolerates(placement: &Object, taint: &Value) -> bool {
    let covers = |toleration: &Value| {
        let is_open_or_same = |field| ["", taint.text(field)].contains(&toleration.text(field));
        is_open_or_same("/key")
            && is_open_or_same("/effect")
            && (toleration["operator"] == "Exists" || toleration.text("/value") == taint.text("/value"))
    };
    taint["effect"] == "PreferNoSelect" || placement.list("/spec/tolerations").iter().any(covers)
}

fn by_rule(hub: &Store, rule: &Object) -> Resolved<Vec<String>> {
    let suits = |cluster: &&Object| {
        let is_chosen = match rule.list("/spec/clusters") {
            [] => allows(rule.at("/spec/clusterSelector"), &labels_of(cluster)),
            listed => listed.iter().any(|entry| entry["name"] == cluster.name()),
        };
        // A cluster that reports nothing is taken to have joined and to be available.
        let holds = |wanted: &Value| {
            cluster.condition(wanted.text("/type")).map_or("True", |condition| condition.text("/status"))
                == wanted.text("/status")
        };
        is_chosen && rule.list("/spec/clusterConditions").iter().all(holds)
    };
    at_most(rule, "clusterReplicas", managed(hub).filter(suits))
}

fn at_most<'a>(placement: &Object, field: &str, clusters: impl Iterator<Item = &'a Object>) -> Resolved<Vec<String>> {
    let names: Vec<_> = clusters.map(|cluster| cluster.name().to_owned()).collect();
    match placement["spec"][field].as_u64() {
        Some(0) => Ok(Vec::new()),
        Some(limit) if limit < names.len() as u64 => {
            unsupported(format!("the choice of {limit} among {} clusters by {}", names.len(), placement.key()))
        }
        _ => Ok(names),
    }
}
