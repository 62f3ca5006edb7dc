//! Partial matching: where a live object lacks what a manifest or pattern has.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: Vec<String>,
    pub wanted: Value,
    pub found: Value,
}

impl Difference {
    pub fn pointer(&self) -> String {
        self.path.iter().map(|part| format!("/{}", part.replace('~', "~0").replace('/', "~1"))).collect()
    }

    pub fn field(&self) -> String {
        let part = |part: &String| if part.parse::<usize>().is_ok() { format!("[{part}]") } else { format!(".{part}") };
        self.path.iter().map(part).collect::<String>().trim_start_matches('.').into()
    }

    /// The two lines of a diff.
    pub fn lines(&self) -> String {
        format!("\n  - {0}: {1}\n  + {0}: {2}", self.field(), show(&self.wanted), show(&self.found))
    }
}

/// The parts of a field as the API server writes it: `spec.ports[0].name`.
pub fn parts_of(field: &str) -> impl Iterator<Item = &str> {
    field.split(['.', '[', ']']).filter(|part| !part.is_empty())
}

pub fn pointer_to(field: &str) -> String {
    parts_of(field).map(|part| format!("/{part}")).collect()
}

pub fn show(value: &Value) -> String {
    match value {
        Value::Null => "absent".into(),
        Value::String(text) if text.starts_with("hidden:") => format!("a secret value ({text})"),
        other => super::words::brief(&other.to_string()),
    }
}

/// Maps match when the wanted keys do, and a wanted `null` when the key is absent. List items are
/// paired by `name` where they have one, and otherwise by position.
pub fn differences(wanted: &Value, found: &Value) -> Vec<Difference> {
    let mut all = Vec::new();
    collect(wanted, found, &mut Vec::new(), &mut all);
    all
}

fn collect(wanted: &Value, found: &Value, path: &mut Vec<String>, all: &mut Vec<Difference>) {
    let mut descend = |part: String, wanted, found| {
        path.push(part);
        collect(wanted, found, path, all);
        path.pop();
    };
    match (wanted, found) {
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            fields.iter().for_each(|(name, field)| descend(name.clone(), field, &found[name]))
        }
        (Value::Array(items), Value::Array(others))
            if items.len() == others.len() || items.iter().all(|item| item["name"].is_string()) && !items.is_empty() =>
        {
            for (index, item) in items.iter().enumerate() {
                let is_namesake = |other: &Value| other["name"] == item["name"];
                let paired = if is_namesake(&found[index]) { Some(index) } else { others.iter().position(is_namesake) };
                descend(paired.unwrap_or(index).to_string(), item, paired.map_or(&Value::Null, |index| &others[index]));
            }
        }
        (Value::Number(one), Value::Number(other)) if one.as_f64() == other.as_f64() => {}
        _ if wanted == found => {}
        _ => all.push(Difference { path: path.clone(), wanted: wanted.clone(), found: found.clone() }),
    }
}

/// Every difference, in both directions, with empty values counted.
pub fn exactly(wanted: &Value, found: &Value) -> Vec<Difference> {
    let describe = |operation: &json_patch::PatchOperation| {
        let at = |value: &Value| value.pointer(operation.path().as_str()).cloned().unwrap_or_default();
        let path = operation.path().tokens().map(|token| token.decoded().into()).collect();
        Difference { path, wanted: at(wanted), found: at(found) }
    };
    json_patch::diff(found, wanted).iter().map(describe).collect()
}

/// The field manager that owns a path of a live object, other than Argo CD.
pub fn manager_of(object: &Value, path: &[String]) -> Option<String> {
    let owns = |entry: &&Value| {
        // Inside a list, ownership is keyed by content; owning the list is near enough.
        let fields = path.iter().take_while(|part| part.parse::<usize>().is_err());
        !fields.fold(&entry["fieldsV1"], |owned, part| &owned[format!("f:{part}")]).is_null()
    };
    let managers =
        object["metadata"]["managedFields"].as_array()?.iter().filter(owns).filter_map(|entry| entry["manager"].as_str());
    managers.rev().find(|manager| !manager.starts_with("argocd")).map(Into::into)
}

/// Go leaves these out of what it stores.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_zero),
        _ => value.is_null() || *value == false || *value == 0 || *value == "",
    }
}

/// The fields that a manifest sets to something, and that the live object does not have at all.
pub fn absent_fields(manifest: &Value, live: &Value) -> Vec<Difference> {
    let is_absent = |difference: &Difference| {
        // An item that found no partner says more about the pairing than about the object.
        let is_item = difference.path.last().is_some_and(|part| part.parse::<usize>().is_ok());
        let is_servers = match difference.path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["metadata", field, ..] => SERVERS_METADATA.contains(&field),
            [.., "metadata", "creationTimestamp"] | ["status", ..] => true,
            _ => false,
        };
        difference.found.is_null() && !is_zero(&difference.wanted) && !is_item && !is_servers
    };
    differences(manifest, live).into_iter().filter(is_absent).collect()
}

/// What a manifest that was saved from a cluster may carry, and what the server sets or clears by itself.
const SERVERS_METADATA: [&str; 8] =
    ["namespace", "selfLink", "generation", "resourceVersion", "uid", "creationTimestamp", "managedFields", "generateName"];

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fields(wanted: Value, found: Value) -> Vec<String> {
        differences(&wanted, &found).iter().map(Difference::field).collect()
    }

    #[test]
    fn extra_fields_match_and_changed_or_missing_ones_do_not() {
        assert_eq!(fields(json!({"a": {"b": 1}, "gone": null}), json!({"a": {"b": 1.0, "c": 2}})), [""; 0]);
        assert_eq!(
            fields(json!({"a": {"b": 1, "c": 2}, "gone": null}), json!({"a": {"b": 2}, "gone": 1})),
            ["a.b", "a.c", "gone"]
        );
    }

    #[test]
    fn an_exact_comparison_names_an_empty_map_that_was_dropped_and_a_default_that_was_added() {
        let found = exactly(&json!({"a": [{"properties": {}}]}), &json!({"a": [{"x/y": 1}]}));
        assert_eq!(found.iter().map(Difference::pointer).collect::<Vec<_>>(), ["/a/0/properties", "/a/0/x~1y"]);
    }

    #[test]
    fn named_items_pair_by_name_and_others_must_all_be_there() {
        let found = json!({"items": [{"name": "sidecar"}, {"name": "main", "image": "old"}], "args": ["a", "b"]});
        assert_eq!(
            fields(json!({"items": [{"name": "main", "image": "new"}], "args": ["a"]}), found),
            ["items[1].image", "args"]
        );
    }
}
