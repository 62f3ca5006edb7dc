//! A manifest that is given in place of a file's name. It may be a Secret, so no refusal quotes it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::Placeholders;
use crate::error::{Error, Result};
use crate::model::{Json, Object};
use crate::yaml;

const ORIGIN: &str = "an inline prerequisite";

pub fn is_inline(written: &str) -> bool {
    written.trim_start().starts_with('{')
}

pub fn parse(written: &str, placeholders: &Placeholders) -> Result<Object> {
    let manifest: Value = yaml::parse_private(&format!("{ORIGIN} is not one YAML object"), &placeholders.fill(written))?;
    let lacking = ["/apiVersion", "/kind", "/metadata/name"].into_iter().filter(|field| manifest.text(field).is_empty());
    let lacking: Vec<_> = lacking.map(|field| field[1..].replace('/', ".")).collect();
    if !lacking.is_empty() {
        let example = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
        return Err(Error::input(format!("{ORIGIN} lacks {}; write a whole manifest, such as '{example}'", lacking.join(", "))));
    }
    let object = Object::from(manifest);
    match secret_mistake(&object).filter(|_| object.kind() == "Secret") {
        Some(mistake) => Err(Error::input(format!("{ORIGIN}, {}, {mistake}", object.key()))),
        None => Ok(object),
    }
}

/// The API server's own refusal would quote the value.
fn secret_mistake(secret: &Object) -> Option<&'static str> {
    let is_field = |name: &str| ["apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData"].contains(&name);
    let is_texts =
        |map: &str| !secret.has(map) || secret.at(map).as_object().is_some_and(|entries| entries.values().all(Value::is_string));
    if !secret.entries("").all(|(name, _)| is_field(name)) {
        Some("has a field that no Secret has; its values go under `stringData` or `data`")
    } else if !is_texts("/data") || !is_texts("/stringData") {
        Some("has a value that is not text; write `key: \"value\"`")
    } else if secret.entries("/data").any(|(_, value)| BASE64_STANDARD.decode(value.text("").replace('\n', "")).is_err()) {
        Some("has `data` that is not base64; plain text goes under `stringData`")
    } else {
        None
    }
}
