//! `not-applied`: Helm drops a manifest whose hook it does not know, so Argo CD never sees it.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Step};

pub struct DroppedByHelm;

impl Rule for DroppedByHelm {
    fn claim(&self) -> ClaimName {
        ClaimName::Applied
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Barriers]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, mut answer) = (end.world, Answer::default());
        let is_candidate = !world.header.steps.iter().skip(world.step.index + 1).any(|step| *step == Step::Upgrade);
        for hook in world.dropped_hooks.iter().filter(|_| is_candidate) {
            let message = format!("Helm leaves out the manifest with `helm.sh/hook: {hook}`, because it knows no such hook");
            // Charts keep these two for Helm 2.
            if hook.contains("crd-install") || hook.contains("test-failure") {
                answer.notes.push(message);
            } else {
                answer.faults.push(Fault::new(Code::NotApplied, message, [&world.root], Diagnosis::UnknownHook));
            }
        }
        answer
    }
}
