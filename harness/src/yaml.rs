//! The only module that knows which YAML library is in use.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::limits;

pub use serde_saphyr::Spanned;

/// Our own formats: `no` and `on` are text, and a repeated key is a mistake.
fn strict() -> serde_saphyr::Options {
    let mut budget = serde_saphyr::Budget::default();
    budget.max_depth = limits::YAML_DEPTH;
    budget.max_documents = 50_000;
    budget.max_nodes = 5_000_000;
    budget.max_events = 10_000_000;
    // One anchor that every entry uses is ordinary. The bounds above already stop an expansion without end.
    budget.enforce_alias_anchor_ratio = false;
    let mut options = serde_saphyr::Options::default();
    options.budget = Some(budget);
    options.strict_booleans = true;
    options.with_snippet = false;
    options
}

/// Manifests, read as Kubernetes reads them: YAML 1.1 booleans and octals, and the last of two keys wins.
fn kubernetes() -> serde_saphyr::Options {
    let mut options = strict();
    options.strict_booleans = false;
    options.legacy_octal_numbers = true;
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    options
}

fn refusal(origin: &str, error: &serde_saphyr::Error) -> Error {
    Error::input(format!("{origin}: {}", error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
}

pub fn parse<T: DeserializeOwned>(origin: &str, text: &str) -> Result<T> {
    serde_saphyr::from_str_with_options(text, strict()).map_err(|error| refusal(origin, &error))
}

/// For a flag whose value may hold a secret: a refusal gives the place, and quotes nothing of `text`.
pub fn parse_private<T: DeserializeOwned>(origin: &str, text: &str) -> Result<T> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"`[^`]*`|"(\\.|[^"\\])*""#).expect("a valid pattern"));
    parse(origin, text).map_err(|error| {
        let message = error.to_string();
        let own_words = |quoted: &regex::Captures| match &quoted[0] {
            word if word.starts_with('`') && !text.contains(word.trim_matches('`')) => word.to_owned(),
            _ => "(not shown)".into(),
        };
        Error::input(QUOTED.replace_all(&message, own_words))
    })
}

/// A chart's description or values, as Helm reads them.
pub fn parse_as_helm<T: DeserializeOwned>(origin: &str, text: &str) -> Result<T> {
    serde_saphyr::from_str_with_options(text, kubernetes()).map_err(|error| refusal(origin, &error))
}

/// For a field where `null` means the same as leaving the key out.
pub fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

pub fn parse_documents<T: DeserializeOwned>(origin: &str, text: &str) -> Result<Vec<T>> {
    serde_saphyr::from_multiple_with_options(text, strict()).map_err(|error| refusal(origin, &error))
}

/// Every object of a manifest file. A `List` stands for its items.
pub fn parse_manifests(origin: &str, text: &str) -> Result<Vec<Value>> {
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(text, kubernetes()).map_err(|error| refusal(origin, &error))?;
    let items = |document: Value| match &document["items"] {
        Value::Array(items) if document["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) => items.clone(),
        _ => vec![document],
    };
    Ok(documents.into_iter().flat_map(items).filter(|object| !object.is_null()).collect())
}

pub fn to_string(value: &impl Serialize) -> String {
    serde_saphyr::to_string(value).expect("plain data serialises as YAML")
}
