//! The clusters beside the hub, and where each Application goes.

use std::{collections::BTreeMap, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Json, Key};

/// The label that makes a Secret one of Argo CD's clusters, with the value `cluster`.
pub const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
/// Argo CD's name for its own cluster.
pub const HOME: &str = "in-cluster";

/// `NAME[,LABEL=VALUE...]`
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct GivenCluster {
    pub name: String,
    pub labels: BTreeMap<String, String>,
}

impl FromStr for GivenCluster {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(',').map(str::trim);
        let name = parts.next().unwrap_or_default();
        let is_letter = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
        let is_name = name.len() <= 63
            && name.starts_with(is_letter)
            && name.ends_with(is_letter)
            && name.chars().all(|other| is_letter(other) || other == '-');
        if !is_name || [HOME, "local-cluster"].contains(&name) {
            return Err(format!(
                "`{name}` cannot name a spoke: use lower-case letters, digits and dashes, and not the hub's name"
            ));
        }
        let label = |part: &str| match part.split_once('=') {
            Some((label, value)) if !label.is_empty() => Ok((label.to_owned(), value.to_owned())),
            _ => Err(format!("`{part}` is not LABEL=VALUE; give each cluster a --cluster of its own")),
        };
        Ok(Self { name: name.into(), labels: parts.map(label).collect::<Result<_, _>>()? })
    }
}

impl TryFrom<String> for GivenCluster {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<GivenCluster> for String {
    fn from(GivenCluster { name, labels }: GivenCluster) -> Self {
        labels.iter().fold(name, |text, (label, value)| format!("{text},{label}={value}"))
    }
}

/// Why a spoke exists.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    /// By `--cluster`.
    Given,
    /// By a cluster Secret of the subject's, or of a prerequisite's.
    Declared,
    /// By nothing but an Application's destination.
    Named,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spoke {
    pub name: String,
    pub origin: Origin,
    /// Whether it has an Argo CD of its own.
    pub pulls: bool,
}

/// Where an Application's objects go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    Home,
    Spoke(String),
    /// To the cluster that this Secret will declare.
    Awaited(Key),
    /// To a cluster that users do not have either.
    Nowhere,
    /// To a cluster that cannot be made here, for this reason.
    OutOfReach(String),
}

/// A Secret's value, as it is written or as it is stored.
pub fn entry(secret: &Value, name: &str) -> String {
    let decoded = BASE64_STANDARD.decode(secret["data"][name].text("")).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    secret["stringData"][name].as_str().map(Into::into).or(decoded).unwrap_or_default()
}

/// The server of a spoke that has only a name.
pub fn own_server(name: &str) -> String {
    format!("https://{}.clusters.syncproof.test", crate::digest::short(name))
}

/// One slip of the finger apart. Names that differ in a number or in a last letter are siblings, such as two versions.
pub fn is_misspelling(written: &str, meant: &str) -> bool {
    let letters = |name: &str| name.replace(|character: char| character.is_ascii_digit(), "");
    let is_sibling = |name: &str| name.rsplit(['-', '.']).next().is_some_and(|last| last.len() == 1);
    strsim::damerau_levenshtein(written, meant) == 1
        && letters(written) != letters(meant)
        && meant.len() > 2
        && !is_sibling(meant)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_is_a_name_and_labels() {
        let given: GivenCluster = "north, tier=edge,example.com/zone=".parse().unwrap();
        assert_eq!(String::from(given), "north,example.com/zone=,tier=edge");
        let refusal = |text: &str| text.parse::<GivenCluster>().unwrap_err();
        assert!(refusal("north,south").contains("a --cluster of its own"));
        assert!(["", "North", HOME].into_iter().all(|name| refusal(name).contains("cannot name a spoke")));
    }
}
