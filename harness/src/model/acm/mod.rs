//! What ACM's policy controllers would do: where a Policy goes, what it asks of a cluster, and which write satisfies it.

mod compare;
mod demand;
mod findings;
mod lookups;
mod operator;
mod placement;
mod policy;
mod remedy;
mod status;
mod template;
#[cfg(test)]
mod tests;

pub use demand::{ComplianceType, Demand};
pub use findings::Findings;
pub use lookups::{Answer, Lookups, Query, Side};
pub use placement::placed;
pub use policy::demands;
pub use remedy::{Remedy, is_unchanged, remedy};
pub use status::{Compliance, status};

pub const POLICIES: &str = "policy.open-cluster-management.io";
pub const CLUSTERS: &str = "cluster.open-cluster-management.io";

/// Why a part of a Policy gives no demand.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unresolved {
    /// Add the answer to that side's `Lookups`, and ask again.
    #[error("{1} has not been looked up")]
    Needs(Side, Query),
    /// ACM would report this, call the Policy NonCompliant, and try again.
    #[error("{0}")]
    Failed(String),
    /// As `Failed`, unless a real cluster would have the kind from an operator that did not run here.
    #[error("the cluster does not serve {} of {}", .1.kind, .1.api_version)]
    Unserved(Side, Query),
    /// A dependency is not in the state asked for.
    #[error("waits for {0}")]
    Pending(String),
    /// The model cannot tell what ACM would do.
    #[error("{0} is not modelled")]
    Unsupported(String),
}

type Resolved<T> = Result<T, Unresolved>;

fn failed<T>(message: impl Into<String>) -> Resolved<T> {
    Err(Unresolved::Failed(message.into()))
}

fn unsupported<T>(what: impl Into<String>) -> Resolved<T> {
    Err(Unresolved::Unsupported(what.into()))
}
