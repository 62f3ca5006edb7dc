//! What an object says of the Secret that it asks for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::values::DUMMY;
use crate::model::Json;

#[derive(Debug, Default)]
pub struct Content {
    /// Its `type`, if one is named.
    pub kind: Option<String>,
    pub labels: Map<String, Value>,
    pub annotations: Map<String, Value>,
    /// Each key, with its template if it has one.
    pub entries: BTreeMap<String, Option<String>>,
    /// The names that a certificate in it is for.
    pub hosts: Vec<String>,
    pub is_authority: bool,
    pub is_immutable: bool,
    /// Whether it goes when the object goes.
    pub is_owned: bool,
}

impl Content {
    /// From anything with the `labels` and `annotations` of an object's metadata.
    pub fn described_by(metadata: &Value) -> Self {
        let copy = |pointer| {
            let kept = metadata.entries(pointer).filter(|(name, _)| !name.starts_with("kubectl.kubernetes.io/"));
            let plain = |value: &Value| if value.text("").contains("{{") { DUMMY.into() } else { value.clone() };
            kept.map(|(name, value)| (name.clone(), plain(value))).collect()
        };
        Self { labels: copy("/labels"), annotations: copy("/annotations"), ..Self::default() }
    }

    /// From the `template` of an ExternalSecret or a SealedSecret.
    pub fn templated_by(template: &Value) -> Self {
        Self {
            kind: template["type"].as_str().filter(|kind| !kind.is_empty()).map(Into::into),
            entries: template.entries("/data").map(|(name, text)| (name.clone(), Some(text.text("").into()))).collect(),
            ..Self::described_by(&template["metadata"])
        }
    }

    /// Adds keys whose values come from outside. A template of the same name wins.
    pub fn add<'a>(&mut self, keys: impl IntoIterator<Item = &'a str>) {
        for key in keys {
            self.entries.entry(key.into()).or_default();
        }
    }

    /// Where its keys cannot be known, it is taken to have those in demand and those that its type requires.
    pub fn with_assumed(mut self, demand: Option<&BTreeSet<String>>) -> Self {
        let Some(demand) = demand else { return self };
        let required: &[&str] = match self.kind.as_deref().and_then(|kind| kind.strip_prefix("kubernetes.io/")) {
            Some("tls") => &["tls.crt", "tls.key"],
            Some("dockerconfigjson") => &[".dockerconfigjson"],
            Some("dockercfg") => &[".dockercfg"],
            Some("basic-auth") => &["username", "password"],
            Some("ssh-auth") => &["ssh-privatekey"],
            _ => &[],
        };
        self.add(demand.iter().map(String::as_str).chain(required.iter().copied()));
        self
    }
}
