//! An OperatorPolicy, as the namespace, OperatorGroup and Subscription that it makes.

use serde_json::{Value, json};

use super::demand::{Demand, Rules};
use super::template::{self, Scope};
use super::{Resolved, unsupported};
use crate::model::Json;

pub(super) fn demands(definition: &Value, rules: &Rules) -> Resolved<Vec<Resolved<Demand>>> {
    let policy = definition.text("/metadata/name");
    let spec = match &definition["spec"] {
        spec if rules.has_templates => template::resolve(spec, Scope::spoke(rules.on_spoke, json!({})))?.unwrap_or_default(),
        spec => spec.clone(),
    };
    if spec.text("/complianceType").eq_ignore_ascii_case("mustnothave") {
        return unsupported(format!("the removal of an operator by OperatorPolicy {policy}"));
    }
    // Only the catalog knows the defaults of these, and which versions there are.
    if let Some(field) =
        ["name", "namespace", "source", "sourceNamespace"].iter().find(|field| spec["subscription"][field].is_null())
    {
        return unsupported(format!("OperatorPolicy {policy} without subscription.{field}"));
    }
    if !spec.list("/versions").is_empty() {
        return unsupported(format!("the list of versions in OperatorPolicy {policy}"));
    }
    let (name, namespace) = (spec.text("/subscription/name"), spec.text("/subscription/namespace"));
    let without = |part: &str, fields: &[&str]| -> Value {
        spec.entries(part).filter(|(key, _)| !fields.contains(&key.as_str())).map(|(key, value)| (key, value.clone())).collect()
    };

    let mut objects = vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})];
    let group = json!({
        "apiVersion": "operators.coreos.com/v1",
        "kind": "OperatorGroup",
        "metadata": {"name": spec.at("/operatorGroup/name").as_str().unwrap_or(namespace), "namespace": namespace},
        "spec": without("/operatorGroup", &["name", "namespace"]),
    });
    if spec.has("/operatorGroup") || rules.find(&group, namespace, "")?.1.is_empty() {
        objects.push(group);
    }
    objects.push(json!({
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "Subscription",
        "metadata": {"name": name, "namespace": namespace},
        "spec": without("/subscription", &["namespace"]),
        "status": {"state": "AtLatestKnown"},
    }));
    let entries: Vec<_> =
        objects.into_iter().map(|object| json!({"complianceType": "musthave", "objectDefinition": object})).collect();
    Ok(Rules { has_templates: false, ..*rules }.demands(&entries))
}
