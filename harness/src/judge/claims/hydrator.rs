//! Where no hydrator runs, an Application that needs one is not tested, and its old manifests count neither way.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, hydration};
use crate::judge::fault::{Diagnosis, Fault};

pub struct Hydrator;

impl Rule for Hydrator {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        Answer { doubts: hydration::unhydrated(end.world).map(|found| found.doubt(end.world)).collect(), ..Answer::default() }
    }
}

/// Turns any rule's faults that involve old manifests into doubts: the present ones may not have them.
pub fn set_aside(world: &World, mut answer: Answer) -> Answer {
    let doubt = |fault: &Fault| {
        // What was applied too early has no part in an open gate.
        let involved = if matches!(fault.diagnosis, Diagnosis::GateOpen) { 1 } else { fault.objects.len() };
        fault.objects.iter().take(involved).find_map(|key| hydration::doubt_about(world, key))
    };
    for fault in std::mem::take(&mut answer.faults) {
        match doubt(&fault) {
            Some(doubt) => answer.doubts.push(doubt),
            None => answer.faults.push(fault),
        }
    }
    answer
}
