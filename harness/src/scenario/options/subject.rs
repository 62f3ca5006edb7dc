//! What is installed, and with which values.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::yaml::null_as_default;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[command(next_help_heading = "Subject")]
pub struct SubjectOptions {
    /// The first part of the test's name. The default is the subject's.
    #[arg(skip)]
    pub name: Option<String>,
    /// A chart, package, folder of manifests, Kustomize folder, Application file or chart reference.
    #[arg(skip)]
    #[serde(rename = "subject")]
    pub written: Option<String>,
    /// A Helm values file; later ones win
    #[arg(short = 'f', long, value_name = "FILE", env = "SYNCPROOF_VALUES")]
    #[serde(deserialize_with = "null_as_default")]
    pub values: Vec<PathBuf>,
    /// A Helm value
    #[arg(long, value_name = "KEY=VALUE", env = "SYNCPROOF_SET")]
    #[serde(deserialize_with = "null_as_default")]
    pub set: Vec<String>,
    /// The destination namespace [default: the chart's name]
    #[arg(long, env = "SYNCPROOF_NAMESPACE")]
    pub namespace: Option<String>,
    /// The Helm release and root Application [default: the chart's name]
    #[arg(long, value_name = "NAME", env = "SYNCPROOF_RELEASE_NAME")]
    pub release_name: Option<String>,
    /// A sync option of the root Application, such as ServerSideApply=true
    #[arg(long = "sync-option", value_name = "OPTION", value_delimiter = ',', env = "SYNCPROOF_SYNC_OPTION")]
    #[serde(deserialize_with = "null_as_default")]
    pub sync_options: Vec<String>,
    /// A merge patch for the root Application's spec, such as '{syncPolicy: {automated: {prune: false}}}'
    #[arg(long, value_name = "YAML", env = "SYNCPROOF_ROOT_SPEC", value_parser = |text: &str| crate::yaml::parse_private::<Value>("patch", text))]
    pub root_spec: Option<Value>,
    /// Install this first, then upgrade: a folder, package, chart reference or Git ref
    #[arg(long, value_name = "SUBJECT", env = "SYNCPROOF_UPGRADE_FROM")]
    pub upgrade_from: Option<String>,
    /// Values for the old version, in place of --values and --set
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_UPGRADE_FROM_VALUES")]
    #[serde(deserialize_with = "null_as_default")]
    pub upgrade_from_values: Vec<PathBuf>,
    /// Serve a local folder in place of a Git or chart repository
    #[arg(long = "repo-alias", value_name = "URL=PATH", env = "SYNCPROOF_REPO_ALIAS")]
    #[serde(deserialize_with = "null_as_default")]
    pub repo_aliases: Vec<String>,
    /// A further branch or tag that the working tree answers for
    #[arg(long, value_name = "REVISION", value_delimiter = ',', env = "SYNCPROOF_WORKING_TREE_AS")]
    #[serde(deserialize_with = "null_as_default")]
    pub working_tree_as: Vec<String>,
    /// A config management plugin: a shell command that prints manifests, or a file with a ConfigManagementPlugin
    #[arg(long = "plugin", value_name = "NAME=COMMAND|FILE", env = "SYNCPROOF_PLUGIN")]
    #[serde(deserialize_with = "null_as_default")]
    pub plugins: Vec<String>,
}
