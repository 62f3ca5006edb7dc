//! The parts of a fuller cluster that the harness can play, as a report names them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The provisioner of the storage classes whose claims the harness serves.
pub const PROVISIONER: &str = "syncproof.test/host-path";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Node,
    Storage,
    Addresses,
    Webhook,
    AggregatedApi,
    Operator,
    Program,
}

impl Part {
    /// What is taken on trust about the objects that follow.
    pub fn assumption(self) -> &'static str {
        match self {
            Self::Node => "their containers start and stay up",
            Self::Storage => "a provisioner gives these claims a volume",
            Self::Addresses => "a load balancer gives these an address",
            Self::Webhook => "webhooks that did not run admit these unchanged",
            Self::AggregatedApi => "servers that did not run make these available",
            Self::Operator => "operators that did not run make these healthy",
            Self::Program => "Jobs that did not run create these",
        }
    }
}
