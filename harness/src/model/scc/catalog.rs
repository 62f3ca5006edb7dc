//! The constraints that a fresh cluster has, and the schema of their kind.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::constraint::with_defaults;
use crate::data;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Catalog {
    base: Value,
    /// Merge patches, by name.
    traits: BTreeMap<String, Value>,
    constraints: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    #[serde(default)]
    traits: Vec<String>,
    #[serde(flatten)]
    fields: Value,
}

/// The constraints of OpenShift 4.20, as it stores them.
pub fn defaults() -> Vec<Value> {
    let catalog: Catalog = data::parsed("openshift/constraints.yaml");
    let expand = |entry: &Entry| {
        let mut object = json!({"apiVersion": "security.openshift.io/v1", "kind": "SecurityContextConstraints"});
        object["metadata"] = json!({"name": entry.name});
        let traits = entry.traits.iter().map(|name| &catalog.traits[name]);
        for patch in [&catalog.base].into_iter().chain(traits).chain([&entry.fields]) {
            json_patch::merge(&mut object, patch);
        }
        with_defaults(&object)
    };
    catalog.constraints.iter().map(expand).collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shapes {
    required: Map<String, Value>,
    optional: Map<String, Value>,
    /// A merge patch on the result, for what the short form cannot say.
    refinements: Value,
}

/// The `openAPIV3Schema` of SecurityContextConstraints.
pub fn schema() -> Value {
    let Shapes { required: mut fields, optional, refinements } = data::parsed("openshift/constraint-schema.yaml");
    let required: Vec<_> = fields.keys().map(|name| name.trim_end_matches('?').to_owned()).collect();
    fields.extend(optional);
    let mut schema = expand(&fields.into());
    schema["required"] = required.into();
    json_patch::merge(&mut schema, &refinements);
    schema
}

fn expand(shape: &Value) -> Value {
    match shape {
        Value::Array(element) => json!({"type": "array", "items": expand(&element[0]), "x-kubernetes-list-type": "atomic"}),
        Value::Object(fields) => {
            let property = |(name, shape): (&String, &Value)| {
                let mut schema = expand(shape);
                if name.ends_with('?') {
                    schema["nullable"] = true.into();
                }
                (name.trim_end_matches('?').to_owned(), schema)
            };
            json!({"type": "object", "properties": fields.iter().map(property).collect::<Value>()})
        }
        format if format == "int32" || format == "int64" => json!({"type": "integer", "format": format}),
        name => json!({"type": name}),
    }
}
