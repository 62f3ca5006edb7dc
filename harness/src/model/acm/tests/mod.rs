//! A hub with one policy namespace, `fleet`, and the spoke `east`.

mod placement;
mod policies;
mod remedies;
mod templates;

use serde_json::{Value, json};

use super::*;
use crate::model::{Json, Object, Store};

fn yaml(text: &str) -> Value {
    crate::yaml::parse("test", text).unwrap()
}

fn object(api_version: &str, kind: &str, path: &str, rest: &str) -> Object {
    let (namespace, name) = path.split_once('/').unwrap_or(("", path));
    let mut object = yaml(&format!("{{{rest}}}"));
    object["apiVersion"] = api_version.into();
    object["kind"] = kind.into();
    object["metadata"]["name"] = name.into();
    if !namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    object.into()
}

fn core(kind: &str, path: &str, rest: &str) -> Object {
    object("v1", kind, path, rest)
}

fn of_clusters(kind: &str, path: &str, rest: &str) -> Object {
    object(&format!("{CLUSTERS}/v1"), kind, path, rest)
}

fn of_policies(kind: &str, path: &str, rest: &str) -> Object {
    object(&format!("{POLICIES}/v1"), kind, path, rest)
}

fn east() -> Object {
    of_clusters("ManagedCluster", "east", "metadata: {labels: {tier: edge}}")
}

fn configuration(name: &str, spec: Value) -> Value {
    json!({"objectDefinition": {
        "apiVersion": format!("{POLICIES}/v1"), "kind": "ConfigurationPolicy", "metadata": {"name": name}, "spec": spec,
    }})
}

fn must_have(objects: &[Object]) -> Value {
    let entries: Vec<_> =
        objects.iter().map(|object| json!({"complianceType": "musthave", "objectDefinition": object})).collect();
    json!({"object-templates": entries})
}

fn policy(templates: &[Value]) -> Value {
    let mut policy = of_policies("Policy", "fleet/base", "spec: {remediationAction: enforce}").into_value();
    policy["spec"]["policy-templates"] = templates.into();
    policy
}

/// Answers look-ups from the two lists, as the stand-in does from the clusters.
fn ask(policy: Value, hub: &[Object], spoke: &[Object]) -> Vec<Resolved<Demand>> {
    let (policy, store): (Object, Store) = (policy.into(), hub.iter().cloned().collect());
    let (mut on_hub, mut on_spoke) = (Lookups::default(), Lookups::default());
    loop {
        let all = demands(&store, &policy, &east(), &on_hub, &on_spoke);
        let need = all.iter().find(|demand| matches!(demand, Err(Unresolved::Needs(..))));
        let Some(Err(Unresolved::Needs(side, query))) = need.cloned() else { return all };
        let is_namespaced = !["Namespace", "ManagedCluster", "ClusterClaim", "Node"].contains(&query.kind.as_str());
        let is_found = |object: &&Object| {
            object.kind() == query.kind
                && ["", object.name()].contains(&query.name.as_str())
                && (!is_namespaced || ["", object.namespace()].contains(&query.namespace.as_str()))
        };
        let (lookups, objects) = if side == Side::Hub { (&mut on_hub, hub) } else { (&mut on_spoke, spoke) };
        let served = Answer::Served { is_namespaced, objects: objects.iter().filter(is_found).cloned().collect() };
        lookups.insert(query.clone(), if query.kind == "Unheard" { Answer::Unserved } else { served });
    }
}

/// One line for each demand, or for the reason that there is none.
fn outline(demands: &[Resolved<Demand>]) -> Vec<String> {
    let line =
        |demand: &Resolved<Demand>| demand.as_ref().map_or_else(ToString::to_string, |demand| demand.object.key().to_string());
    demands.iter().map(line).collect()
}
