//! Dummy values, in the form that Kubernetes or Argo CD requires where either reads them.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;

use super::{certificates::Certificates, content::Content};
use crate::error::Result;
use crate::model::Key;

pub const DUMMY: &str = "syncproof-dummy";

static ACTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}").expect("a valid pattern"));
static LOGIC: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{-?\s*(?:(?:if|range|with|define)\b|\$\w+\s*:=|/\*)").expect("a valid pattern"));

/// Whether a template does more than put values into a text.
pub fn has_logic(template: &str) -> bool {
    LOGIC.is_match(template)
}

pub fn fill(content: &Content, secret: &Key, certificates: &mut Certificates) -> Result<BTreeMap<String, String>> {
    let is_argo_cds = content.labels.contains_key("argocd.argoproj.io/secret-type");
    let mut value = |key: &str, template: Option<&str>| {
        Ok(match (key, template) {
            (_, Some(text)) if !ACTION.is_match(text) => text.into(),
            _ if is_argo_cds => for_argo_cd(key, secret),
            ("tls.crt", _) => certificates.pair(secret, content)?.certificate,
            ("tls.key", _) => certificates.pair(secret, content)?.key,
            ("tls-combined.pem", _) => certificates.pair(secret, content).map(|pair| pair.key + &pair.certificate)?,
            ("ca.crt", _) => certificates.root(),
            (".dockerconfigjson", _) => r#"{"auths":{}}"#.into(),
            (".dockercfg", _) => "{}".into(),
            (_, Some(text)) if !has_logic(text) => ACTION.replace_all(text, DUMMY).into(),
            _ => DUMMY.into(),
        })
    };
    content.entries.iter().map(|(key, template)| Ok((key.clone(), value(key, template.as_deref())?))).collect()
}

/// Argo CD parses a repository's or a cluster's Secret, and would use a key or a proxy that it found there.
fn for_argo_cd(key: &str, secret: &Key) -> String {
    let is_switch =
        ["insecure", "enable", "force", "use", "clusterResources", "webhookManifest"].iter().any(|start| key.starts_with(start));
    match key {
        "username" | "password" => DUMMY.into(),
        "name" => secret.name.clone(),
        "url" | "server" => format!("https://{}.invalid", secret.name),
        "config" => "{}".into(),
        "githubAppID" | "githubAppInstallationID" | "depth" | "shard" => "0".into(),
        _ if is_switch => "false".into(),
        _ => String::new(),
    }
}
