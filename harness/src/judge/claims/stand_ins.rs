//! Convergence that needed a stand-in for one of the subject's own programs is assumed, not shown.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{unattended::lacked_by, words::some_of};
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
        // The operator's stand-in covers a whole kind, and so also an object that came after it.
        let attended = end.world.stood_in.get(&Part::Operator).into_iter().flatten().filter(|_| end.is_converged());
        let doubts = attended.filter_map(|key| {
            let need = lacked_by(end.world, end.world.objects.get(key)?)?;
            Some(format!("the pods of {key} need {need}, which is missing unless its operator makes it. Use --provider kind"))
        });
        Answer {
            doubts: doubts.collect(),
            assumed: (!assumptions.is_empty()).then(|| assumptions.join("; ")),
            ..Answer::default()
        }
    }
}
