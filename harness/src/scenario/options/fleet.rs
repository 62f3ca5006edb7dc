//! The clusters beside the one that Argo CD runs on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::fleet::GivenCluster;
use crate::yaml::null_as_default;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[command(next_help_heading = "Cluster")]
pub struct FleetOptions {
    /// Add a spoke with an API server of its own [default: those that the subject declares or names]
    #[arg(long = "cluster", value_name = "NAME[,LABEL=VALUE...]", env = "SYNCPROOF_CLUSTER")]
    #[serde(deserialize_with = "null_as_default")]
    #[schemars(with = "Vec<String>")]
    pub clusters: Vec<GivenCluster>,
}
