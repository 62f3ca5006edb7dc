//! Convergence that needed a stand-in for one of the subject's own programs is assumed, not shown.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::words::some_of;
use crate::model::Part;

pub struct StandIns;

impl Rule for StandIns {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let for_programs = end.world.stood_in.iter().filter(|(part, _)| !matches!(part, Part::Storage | Part::Addresses));
        let assumptions: Vec<_> =
            for_programs.map(|(part, objects)| format!("{}: {}", part.assumption(), some_of(objects))).collect();
        if assumptions.is_empty() { Answer::default() } else { Answer::assumed(&assumptions.join("; ")) }
    }
}
