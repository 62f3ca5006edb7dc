//! The Secret of an ExternalSecret.

use std::sync::LazyLock;

use regex::Regex;

use super::{content::Content, values::has_logic};
use crate::model::{Json, secrets::Order};

static FIELD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{-?\s*\.(\w+)\s*(?:\||-?\}\})").expect("a valid pattern"));

/// The error is why the operator would fail.
pub fn content(order: Order) -> Result<Content, String> {
    let (object, template) = (order.object, order.object.at("/spec/target/template"));
    let fetched: Vec<_> = object.list("/spec/data").iter().map(|entry| entry.text("/secretKey")).collect();
    let has_store = |entry: &serde_json::Value| entry.has("/sourceRef") || !object.text("/spec/secretStoreRef/name").is_empty();
    if fetched.is_empty() && !object.has("/spec/dataFrom/0") {
        return Err("it has neither `data` nor `dataFrom`".into());
    } else if !object.list("/spec/data").iter().chain(object.list("/spec/dataFrom")).all(has_store) {
        return Err("it names no store in `secretStoreRef`".into());
    }
    // The first engine printed "<no value>" instead.
    let is_strict = !object.has("/spec/dataFrom/0") && template["engineVersion"] != "v1";
    for (key, text) in template.entries("/data").filter(|(_, text)| is_strict && !has_logic(text.text(""))) {
        if let Some(read) = FIELD.captures_iter(text.text("")).find(|read| !fetched.contains(&&read[1])) {
            return Err(format!("the template of the key `{key}` reads `.{}`, which is no `secretKey` of its `data`", &read[1]));
        }
    }
    let mut content =
        if template.is_null() { Content::described_by(&object["metadata"]) } else { Content::templated_by(template) };
    content.add(fetched.into_iter().filter(|_| order.copies_fetched()));
    content.labels.insert("reconcile.external-secrets.io/managed".into(), "true".into());
    Ok(Content {
        is_owned: order.creation_policy() == "Owner",
        is_immutable: object.is_true("/spec/target/immutable"),
        ..content
    })
}
