//! The definitions of OpenShift's APIs, from `clusters/stubs/openshift.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::argocd::definition;
use crate::model::{RBAC, group_of};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Stub {
    pub kind: String,
    api: String,
    also: Vec<String>,
    plural: String,
    cluster: bool,
    admin: bool,
    pub status: Value,
}

pub static STUBS: LazyLock<Vec<Stub>> = LazyLock::new(|| crate::data::parsed("stubs/openshift.yaml"));

impl Stub {
    pub fn group(&self) -> &str {
        group_of(&self.api)
    }

    pub fn definition(&self) -> Value {
        let versions: Vec<_> = self.api.rsplit('/').take(1).chain(self.also.iter().map(String::as_str)).collect();
        definition(self.group(), &versions, &self.kind, &self.plural, !self.cluster)
    }
}

/// Widens `admin`, as OpenShift's own is wider than Kubernetes'.
pub fn admin_role() -> Value {
    let rules = STUBS
        .iter()
        .filter(|stub| stub.admin)
        .map(|stub| json!({"apiGroups": [stub.group()], "resources": [stub.plural], "verbs": ["*"]}));
    json!({
        "apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "rules": rules.collect::<Vec<_>>(),
        "metadata": {"name": "openshift-stubs", "labels": {"rbac.authorization.k8s.io/aggregate-to-admin": "true"}},
    })
}
