//! Builds CustomResourceDefinitions: Argo CD's from `clusters/argocd/fields.yaml`, and open ones for stubs.

use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use crate::model::{ARGO, Object};
use crate::pins::ArgoRelease;

static FIELDS: LazyLock<Value> = LazyLock::new(|| crate::data::parsed("argocd/fields.yaml"));

fn open() -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

fn schema(shape: &Value, release: &ArgoRelease) -> Value {
    match shape {
        Value::String(word) if word == "open" => open(),
        Value::String(word) if word == "any" => json!({"x-kubernetes-int-or-string": true}),
        Value::String(word) if FIELDS.get(word).is_some() => schema(&FIELDS[word], release),
        Value::Array(item) => json!({"type": "array", "items": schema(&item[0], release)}),
        Value::Object(map) if map.contains_key("*") => {
            json!({"type": "object", "additionalProperties": schema(&map["*"], release)})
        }
        Value::Object(fields) => {
            let (mut properties, mut required) = (Map::new(), Vec::new());
            for (written, shape) in fields {
                let (name, since) = written.split_once('@').unwrap_or((written, "0"));
                if release.at_least(since) {
                    required.extend(name.strip_suffix('!'));
                    properties.insert(name.trim_end_matches('!').into(), schema(shape, release));
                }
            }
            json!({"type": "object", "properties": properties, "required": required})
        }
        word => json!({"type": word}),
    }
}

/// A definition that accepts any fields, and has a status subresource. The first version is stored.
pub fn definition(group: &str, versions: &[&str], kind: &str, plural: &str, namespaced: bool) -> Value {
    let version = |name: &&str| json!({"name": name, "served": true, "storage": *name == versions[0], "schema": {"openAPIV3Schema": open()}, "subresources": {"status": {}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "names": {"kind": kind, "plural": plural},
            "scope": if namespaced { "Namespaced" } else { "Cluster" },
            "versions": versions.iter().map(version).collect::<Vec<_>>(),
        },
    })
}

pub fn own_definitions(release: &ArgoRelease) -> Vec<Object> {
    let build = |(kind, short): (&str, &str)| {
        let mut crd = definition(ARGO, &["v1alpha1"], kind, &format!("{}s", kind.to_lowercase()), true);
        crd["spec"]["names"]["shortNames"] = json!([short, format!("{short}s")]);
        let version = &mut crd["spec"]["versions"][0];
        let properties = json!({"spec": schema(&FIELDS[kind], release), "status": open(), "operation": open()});
        version["schema"]["openAPIV3Schema"] = json!({"type": "object", "required": ["spec"], "properties": properties});
        if kind != "ApplicationSet" {
            // The controller writes their status through the main resource.
            version["subresources"] = json!({});
        }
        crd.into()
    };
    [("Application", "app"), ("AppProject", "appproj"), ("ApplicationSet", "appset")].into_iter().map(build).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::model::Json;
    use crate::pins::{Purpose, pins};

    /// Every field path with its type and whether it is required. Generators are left open by design.
    fn paths(schema: &Value, path: &str, found: &mut BTreeSet<String>) {
        found.insert(format!("{path}: {}", schema.text("/type")));
        if path.contains("generators[].") {
            return;
        }
        found.extend(schema.texts("/required").map(|name| format!("{path}.{name} is required")));
        schema.entries("/properties").for_each(|(name, field)| paths(field, &format!("{path}.{name}"), found));
        for (pointer, suffix) in
            [("/items", "[]"), ("/additionalProperties", "{}")].into_iter().filter(|(pointer, _)| schema.has(pointer))
        {
            paths(schema.at(pointer), &format!("{path}{suffix}"), found);
        }
    }

    #[test]
    #[ignore = "needs upstream's manifests: set SYNCPROOF_ARGOCD_MANIFESTS to a path with @version@ in it"]
    fn our_spec_fields_are_upstreams() {
        let place = std::env::var("SYNCPROOF_ARGOCD_MANIFESTS").unwrap();
        for release in &pins().argocd {
            let text = std::fs::read_to_string(place.replace("@version@", &release.version)).unwrap();
            let upstream: Vec<_> = crate::yaml::parse_manifests(&place, &text).unwrap().into_iter().map(Object::from).collect();
            for ours in own_definitions(release) {
                let [ours, theirs] = [&ours, upstream.iter().find(|object| object.key() == ours.key()).unwrap()].map(|crd| {
                    let mut found = BTreeSet::new();
                    paths(crd.at("/spec/versions/0/schema/openAPIV3Schema/properties/spec"), crd.name(), &mut found);
                    found
                });
                assert_eq!(ours.symmetric_difference(&theirs).collect::<Vec<_>>(), [""; 0], "{}", release.version);
            }
        }
    }

    #[test]
    fn a_field_exists_only_from_its_release_on() {
        let has_skip_tests =
            |version| schema(&FIELDS["helm"], pins().argocd(version, Purpose::Running).unwrap()).has("/properties/skipTests");
        assert!(has_skip_tests("3.1") && !has_skip_tests("2.12"));
    }
}
