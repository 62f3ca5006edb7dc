//! The kinds of evidence that a run can collect.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum EvidenceKind {
    /// Every version of every object, and every deletion.
    Objects,
    Renders,
    /// Writes and refusals, from the audit log.
    Audit,
    /// Requests of the repo-server to the outside.
    Fetches,
    /// Each step ended only when every watch had caught up, so what is not on record did not happen.
    Barriers,
    /// Real containers ran. Without this, pods were simulated.
    Containers,
    /// The names and addresses that pods reached for.
    Lookups,
    /// Our own servers showed that they work before silence was taken as proof.
    Canaries,
}

impl EvidenceKind {
    pub fn words(self) -> &'static str {
        match self {
            Self::Objects => "objects",
            Self::Renders => "renders",
            Self::Audit => "audit log",
            Self::Fetches => "requests to outside sources",
            Self::Barriers => "proof that the watches had caught up",
            Self::Containers => "containers",
            Self::Lookups => "lookups by pods",
            Self::Canaries => "proof that our own servers worked",
        }
    }
}
