//! A constraint's fields, and the defaults that the API server gives them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::volumes;
use crate::model::Json;

pub const ANY: &str = "RunAsAny";
pub const FIXED: &str = "MustRunAs";
pub const IN_RANGE: &str = "MustRunAsRange";
pub const NON_ROOT: &str = "MustRunAsNonRoot";

/// OpenShift stores a constraint by way of its Go type, so which empty fields stay and which go is visible to Argo CD.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Constraint {
    #[serde(skip)]
    pub name: String,
    pub priority: Option<i32>,
    pub allow_privileged_container: bool,
    pub default_add_capabilities: Names,
    pub required_drop_capabilities: Names,
    pub allowed_capabilities: Names,
    pub allow_host_dir_volume_plugin: bool,
    pub volumes: Names,
    #[serde(skip_serializing_if = "is_default")]
    pub allowed_flex_volumes: Vec<FlexVolume>,
    pub allow_host_network: bool,
    pub allow_host_ports: bool,
    #[serde(rename = "allowHostPID")]
    pub allow_host_pid: bool,
    #[serde(rename = "allowHostIPC")]
    pub allow_host_ipc: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub user_namespace_level: String,
    #[serde(skip_serializing_if = "is_default")]
    pub default_allow_privilege_escalation: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub allow_privilege_escalation: Option<bool>,
    pub se_linux_context: SeLinuxStrategy,
    pub run_as_user: UserStrategy,
    pub supplemental_groups: GroupStrategy,
    pub fs_group: GroupStrategy,
    pub read_only_root_filesystem: bool,
    pub users: Vec<String>,
    pub groups: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub seccomp_profiles: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub allowed_unsafe_sysctls: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub forbidden_sysctls: Vec<String>,
}

/// A list that is stored as `null` when it was left out, and as `[]` when it was written so.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Names(Option<Vec<String>>);

impl Names {
    pub fn all(&self) -> &[String] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.all().iter().any(|listed| listed == name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct FlexVolume {
    pub driver: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UserStrategy {
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: String,
    #[serde(skip_serializing_if = "is_default")]
    pub uid: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub uid_range_min: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub uid_range_max: Option<i64>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct SeLinuxStrategy {
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: String,
    #[serde(rename = "seLinuxOptions", skip_serializing_if = "is_default")]
    pub options: Option<SeLinuxLabel>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct SeLinuxLabel {
    #[serde(skip_serializing_if = "is_default")]
    pub user: String,
    #[serde(skip_serializing_if = "is_default")]
    pub role: String,
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: String,
    #[serde(skip_serializing_if = "is_default")]
    pub level: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct GroupStrategy {
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: String,
    #[serde(skip_serializing_if = "is_default")]
    pub ranges: Vec<IdRange>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct IdRange {
    #[serde(skip_serializing_if = "is_default")]
    pub min: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub max: i64,
}

impl IdRange {
    pub fn contains(&self, id: i64) -> bool {
        (self.min..=self.max).contains(&id)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Constraint {
    /// Fails only on a field of the wrong type, which the schema keeps out of a cluster.
    pub fn read(object: &Value) -> serde_json::Result<Self> {
        // A merge leaves out the nulls, which mean the same as an absent field.
        let mut fields = json!({});
        json_patch::merge(&mut fields, object);
        Ok(Self { name: object.text("/metadata/name").into(), ..serde_json::from_value(fields)? })
    }

    /// `allowHostDirVolumePlugin` has the last word on `hostPath`, whatever the list says.
    fn settled_volumes(&self) -> Vec<String> {
        let mut allowed: BTreeSet<&str> = match &self.volumes.0 {
            None => ["*"].into(),
            Some(listed) if listed.is_empty() && !self.allow_host_dir_volume_plugin => ["none"].into(),
            Some(listed) => listed.iter().map(String::as_str).collect(),
        };
        if !self.allow_host_dir_volume_plugin {
            if allowed.remove("*") {
                allowed.extend(volumes::all_types());
            }
            allowed.remove("hostPath");
        } else if !allowed.contains("*") {
            allowed.insert("hostPath");
        }
        allowed.into_iter().map(String::from).collect()
    }
}

/// What OpenShift stores when `scc` is written. One with a field of the wrong type is left for the schema to refuse.
pub fn with_defaults(scc: &Value) -> Value {
    let Ok(mut constraint) = Constraint::read(scc) else { return scc.clone() };
    for strategy in [&mut constraint.fs_group, &mut constraint.supplemental_groups] {
        if strategy.kind.is_empty() {
            strategy.kind = ANY.into();
        }
    }
    constraint.volumes = Names(Some(constraint.settled_volumes()));
    constraint.allow_privilege_escalation.get_or_insert(true);
    let fields = json!(constraint);
    let identity = scc.entries("").filter(|(key, _)| matches!(key.as_str(), "apiVersion" | "kind" | "metadata"));
    identity.chain(fields.entries("")).map(|(key, value)| (key.clone(), value.clone())).collect()
}
