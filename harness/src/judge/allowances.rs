//! Which findings the user has accepted. An allowance excuses its own finding, and nothing beside it.

use std::collections::BTreeSet;

use super::finding::Finding;
use crate::model::{Allowance, id_matches};

/// The indexes of the allowances that have matched something.
#[derive(Default)]
pub struct Allowances(BTreeSet<usize>);

fn covers(allowance: &Allowance, finding: &Finding, cause: Option<&String>) -> bool {
    // A baseline names the absence of an object with the empty pattern.
    let object_fits =
        allowance.object.as_ref().is_none_or(|pattern| cause.map_or(pattern.is_empty(), |id| id_matches(id, pattern)));
    let is_match = |pattern: &String| regex::Regex::new(pattern).is_ok_and(|regex| regex.is_match(&finding.message));
    let cluster_fits = allowance.cluster.as_ref().is_none_or(|cluster| *cluster == finding.cluster);
    finding.has_code(allowance.code) && object_fits && cluster_fits && allowance.message.as_ref().is_none_or(is_match)
}

impl Allowances {
    /// The allowance to quote, if every cause of the finding has one.
    pub fn excusing<'a>(&mut self, given: &'a [Allowance], finding: &Finding) -> Option<&'a Allowance> {
        let covering = |cause| (0..given.len()).filter(|index| covers(&given[*index], finding, cause)).collect::<Vec<_>>();
        let by_cause: Vec<_> = finding.causes().map(covering).collect();
        self.0.extend(by_cause.iter().flatten());
        by_cause[0].first().filter(|_| by_cause.iter().all(|found| !found.is_empty())).map(|index| &given[*index])
    }

    pub fn idle<'a>(&'a self, given: &'a [Allowance]) -> impl Iterator<Item = &'a Allowance> {
        given.iter().enumerate().filter(|(index, _)| !self.0.contains(index)).map(|(_, allowance)| allowance)
    }
}
