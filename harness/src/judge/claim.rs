//! What a scenario claims, and the one function that makes a verdict of that.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Verdict;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub name: ClaimName,
    pub state: ClaimState,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ClaimName {
    InputsUsed,
    Converged,
    Applied,
    Kept,
    Stable,
    Running,
    Permitted,
    Ordered,
    Confined,
    Asserted,
}

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ClaimState {
    /// There are findings.
    Violated,
    /// Evidence is missing.
    Unknown,
    /// Every finding against it is allowed, or in the baseline.
    Allowed,
    /// It holds if a declared stand-in behaves as the real thing.
    Assumed,
    Held,
    /// No step asked for it.
    NotApplicable,
}

impl ClaimName {
    pub const ALL: [Self; 10] = [
        Self::InputsUsed,
        Self::Converged,
        Self::Applied,
        Self::Kept,
        Self::Stable,
        Self::Running,
        Self::Permitted,
        Self::Ordered,
        Self::Confined,
        Self::Asserted,
    ];
}

pub fn verdict(claims: &[Claim]) -> Verdict {
    match claims.iter().map(|claim| claim.state).min() {
        Some(ClaimState::Violated) => Verdict::Fail,
        Some(ClaimState::Allowed | ClaimState::Assumed | ClaimState::Held) => Verdict::Pass,
        Some(ClaimState::Unknown | ClaimState::NotApplicable) | None => Verdict::Inconclusive,
    }
}

impl fmt::Display for ClaimName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl fmt::Display for ClaimState {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[cfg(test)]
mod tests {
    use super::ClaimState::*;
    use super::*;

    #[test]
    fn the_worst_state_decides_and_no_claim_at_all_is_no_pass() {
        let of = |states: &[ClaimState]| {
            verdict(
                &states.iter().map(|&state| Claim { name: ClaimName::Kept, state, reason: String::new() }).collect::<Vec<_>>(),
            )
        };
        assert_eq!(of(&[Held, Assumed, Allowed, NotApplicable]), Verdict::Pass);
        assert_eq!(of(&[Held, Unknown, Allowed]), Verdict::Inconclusive);
        assert_eq!(of(&[Unknown, Violated, Held]), Verdict::Fail);
        assert_eq!([of(&[]), of(&[NotApplicable])], [Verdict::Inconclusive; 2]);
    }
}
