//! The cluster, and what it holds before the subject arrives.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Switch;
use crate::limits;
use crate::model::Span;
use crate::yaml::null_as_default;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[command(next_help_heading = "Cluster")]
pub struct ClusterOptions {
    /// Modes to run, each a name or a YAML file; join with + to combine [default: clean]
    #[arg(long = "mode", value_name = "MODE", value_delimiter = ',', env = "SYNCPROOF_MODE")]
    #[serde(deserialize_with = "null_as_default")]
    pub modes: Vec<String>,
    /// Kubernetes versions to run: 1.34, 1.33, 1.32, any other in full as 1.35.0, or the path of a folder of its programs [default: 1.34]
    #[arg(long, value_name = "VERSION", value_delimiter = ',', env = "SYNCPROOF_KUBERNETES")]
    #[serde(deserialize_with = "null_as_default")]
    pub kubernetes: Vec<String>,
    /// How many nodes, over three zones: simulated on local, real on kind [default: 3 on local, 1 on kind]
    #[arg(long, value_name = "N", env = "SYNCPROOF_NODES")]
    pub nodes: Option<NodeCount>,
    /// Label the destination namespace managed-by before the first sync
    #[arg(long, env = "SYNCPROOF_MANAGED_NAMESPACE", switch())]
    pub managed_namespace: Option<bool>,
    /// Manifests, a chart, or one object written inline, to install first; their faults are not the subject's
    #[arg(long = "prerequisite", value_name = "SUBJECT", env = "SYNCPROOF_PREREQUISITE")]
    #[serde(deserialize_with = "null_as_default")]
    pub prerequisites: Vec<String>,
    /// What a Subscription to a package installs: a file or folder of CRDs, or a bundle
    #[arg(long = "operator", value_name = "PACKAGE=PATH", env = "SYNCPROOF_OPERATOR")]
    #[serde(deserialize_with = "null_as_default")]
    pub operators: Vec<String>,
    /// Operators that users' clusters have, for a stand-in to play: external-secrets, sealed-secrets, cert-manager
    #[arg(long = "stand-in", value_name = "NAME", value_delimiter = ',', env = "SYNCPROOF_STAND_IN")]
    #[serde(deserialize_with = "null_as_default")]
    pub stand_ins: Vec<String>,
    /// A file that lists the images, charts and Git repositories in the mirror
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_MIRROR_LIST")]
    pub mirror_list: Option<PathBuf>,
    /// A chart folder or package that the mirror serves as @charts@
    #[arg(long = "mirror-chart", value_name = "PATH", env = "SYNCPROOF_MIRROR_CHART")]
    #[serde(deserialize_with = "null_as_default")]
    pub mirror_charts: Vec<PathBuf>,
    /// Bring an image from the local Docker engine into kind
    #[arg(long = "load-image", value_name = "IMAGE", value_delimiter = ',', env = "SYNCPROOF_LOAD_IMAGE")]
    #[serde(deserialize_with = "null_as_default")]
    pub load_images: Vec<String>,
    /// A kind configuration to build on
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_KIND_CONFIG")]
    pub kind_config: Option<PathBuf>,
    /// What a container would do on the local provider, written as in a suite
    #[arg(long, value_name = "YAML", value_parser = |text: &str| crate::yaml::parse_private::<Simulation>("declaration", text))]
    #[serde(deserialize_with = "null_as_default")]
    pub simulate: Vec<Simulation>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "usize", into = "usize")]
pub struct NodeCount(usize);

impl TryFrom<usize> for NodeCount {
    type Error = String;

    fn try_from(count: usize) -> Result<Self, String> {
        (1..=limits::NODES)
            .contains(&count)
            .then_some(Self(count))
            .ok_or_else(|| format!("give from 1 to {} nodes", limits::NODES))
    }
}

impl std::str::FromStr for NodeCount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().unwrap_or(0usize).try_into()
    }
}

impl From<NodeCount> for usize {
    fn from(count: NodeCount) -> Self {
        count.0
    }
}

/// What a workload's containers would do. Only the local provider reads this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Simulation {
    /// `Kind/name` or `Kind/namespace/name`; `*` is a wildcard.
    pub workload: String,
    /// Objects that it creates, with its own account's rights. A refusal fails the container.
    #[serde(default, deserialize_with = "null_as_default")]
    pub creates: Vec<Value>,
    /// How long it takes to finish, or to become ready.
    #[serde(default)]
    pub takes: Option<Span>,
    /// Whether it exits with an error.
    #[serde(default, deserialize_with = "null_as_default")]
    pub fails: bool,
}
