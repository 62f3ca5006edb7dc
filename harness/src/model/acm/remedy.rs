//! The write that makes a live object meet a demand.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::compare::{covers, is_equivalent, merged};
use super::{ComplianceType, Demand};
use crate::model::{Json, Object};

#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    Compliant,
    /// No write may or can help: the policy only informs, or wants a status that the object lacks.
    Violated,
    Create(Value),
    /// The whole object to PUT.
    Replace(Value),
    /// The object has all that is asked for, but differs in what may be the API server's defaults. Like ACM, PUT this
    /// as a dry run: the demand is met if the answer `is_unchanged`, and otherwise this is the replacement.
    DryRun(Value),
    Delete,
}

pub fn remedy(demand: &Demand, live: Option<&Value>) -> Remedy {
    let write = |remedy| if demand.is_enforced { remedy } else { Remedy::Violated };
    let live = match (live, demand.compliance_type) {
        (None, ComplianceType::Lack) => return Remedy::Compliant,
        (Some(_), ComplianceType::Lack) => return write(Remedy::Delete),
        (None, _) => return write(Remedy::Create(without_status(&demand.object))),
        (Some(live), _) => live,
    };
    let wanted = as_stored(&demand.object);
    let replacement = replacement(demand, &wanted, live);
    if !has_content(live, &wanted) {
        write(Remedy::Replace(replacement))
    } else if !has_status(demand, live) {
        Remedy::Violated
    } else if is_equivalent(live, &replacement) {
        Remedy::Compliant
    } else {
        Remedy::DryRun(replacement)
    }
}

/// Whether the API server's answer to a dry run is the live object over again.
pub fn is_unchanged(live: &Value, answer: &Value) -> bool {
    let essence = |object: &Value| {
        let mut object = object.clone();
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.retain(|key, _| key == "labels" || key == "annotations");
        }
        object
    };
    essence(live) == essence(answer)
}

/// For a template that names no object, where ACM makes no dry run.
pub(super) fn matches(demand: &Demand, live: &Value) -> bool {
    let wanted = as_stored(&demand.object);
    let is_exact = demand.compliance_type == ComplianceType::HaveOnly;
    has_content(live, &wanted)
        && has_status(demand, live)
        && (!is_exact || content(&wanted).all(|(key, value)| is_equivalent(&live[key], value)))
}

fn is_content(key: &str) -> bool {
    !["apiVersion", "kind", "metadata", "status"].contains(&key)
}

fn content(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.entries("").filter(|(key, _)| is_content(key))
}

/// Of the metadata only these count once the object exists.
const MARKS: [&str; 2] = ["labels", "annotations"];

fn has_content(live: &Value, wanted: &Value) -> bool {
    content(wanted).all(|(key, value)| covers(&live[key], value))
        && MARKS.iter().all(|marks| covers(&live["metadata"][marks], &wanted["metadata"][marks]))
}

fn has_status(demand: &Demand, live: &Value) -> bool {
    match &demand.object["status"] {
        Value::Null => true,
        wanted if demand.compliance_type == ComplianceType::HaveOnly => is_equivalent(&live["status"], wanted),
        wanted => covers(&live["status"], wanted),
    }
}

/// A stub without a status subresource would store it, and the demand would meet itself.
fn without_status(object: &Value) -> Value {
    object.entries("").filter(|(key, _)| *key != "status").map(|(key, value)| (key, value.clone())).collect()
}

/// With a Secret's `stringData` moved into `data`.
fn as_stored(object: &Object) -> Value {
    let mut stored = Value::clone(object);
    if object.key().is("", "Secret") && (object["data"].is_object() || object["data"].is_null()) {
        for (key, value) in object.entries("/stringData") {
            // What is not text stays so, for the API server to refuse.
            stored["data"][key] = value.as_str().map_or(value.clone(), |text| BASE64_STANDARD.encode(text).into());
        }
        stored.as_object_mut().map(|fields| fields.remove("stringData"));
    }
    stored
}

fn replacement(demand: &Demand, wanted: &Value, live: &Value) -> Value {
    let combine =
        |how, live: &Value, wanted: &Value| if how == ComplianceType::HaveOnly { wanted.clone() } else { merged(live, wanted) };
    let key = demand.object.key();
    let is_others = |field: &str| match field {
        "secrets" | "imagePullSecrets" => key.is("", "ServiceAccount"),
        // ACM would remove it too, in a race with the sync that it asks for. Here the sync always wins.
        "operation" => key.is_application(),
        _ => !is_content(field),
    };
    let kept = live.entries("").filter(|(field, _)| demand.compliance_type != ComplianceType::HaveOnly || is_others(field));
    let mut object: Value = kept.map(|(field, value)| (field, value.clone())).collect();
    for (field, value) in content(wanted) {
        object[field] = combine(demand.compliance_type, &live[field], value);
    }
    for marks in MARKS.into_iter().filter(|marks| wanted["metadata"][marks].is_object()) {
        object["metadata"][marks] = combine(demand.metadata_type, &live["metadata"][marks], &wanted["metadata"][marks]);
    }
    for (name, value) in live.entries("/metadata/annotations") {
        if key.is("", "Namespace")
            && name.starts_with("openshift.io/sa.scc.")
            && wanted["metadata"]["annotations"][name].is_null()
        {
            object["metadata"]["annotations"][name] = value.clone();
        }
    }
    object
}
