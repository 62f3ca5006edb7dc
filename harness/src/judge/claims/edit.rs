//! `edit-reverted`: an administrator's change was undone. Or, where it should have been, it was not.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, diff, rbac::Action, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, EditOutcome, Key, Step, workload};

pub struct Edit;

impl Rule for Edit {
    fn claim(&self) -> ClaimName {
        ClaimName::Asserted
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Audit]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, edits) = (end.world, &end.evidence.edit);
        let Some(Step::Edit(edit)) = world.current_step() else { return Answer::default() };
        let Some((key, version, _)) = &edits.edited else {
            let doubt = || Answer::doubt(format!("the history has no edit of {}", edit.object));
            return if world.is_spoke() || world.fleet.is_edited_away { Answer::default() } else { doubt() };
        };
        let name = named(world, key);
        let answer = match (&edits.undone, edit.expect) {
            (Some(Some((object, lost))), _) if object.version() == *version => Answer::doubt(format!(
                "the server did not store the edit of {key} as written, so it proves nothing{}",
                lost.lines()
            )),
            (Some(undone), EditOutcome::Survives) => {
                let manager = undone.as_ref().and_then(|(object, lost)| diff::manager_of(object, &lost.path));
                let who = world.writers.get(key).cloned().or(manager).unwrap_or("something".into());
                let change = undone.as_ref().map_or("\n  it was deleted".into(), |(_, lost)| lost.lines());
                let diagnosis = Diagnosis::EditUndone { by_controller: who == world.header.controller };
                Answer::faults([Fault::new(
                    Code::EditReverted,
                    format!("{who} undid an administrator's edit of {name}{change}"),
                    [key],
                    diagnosis,
                )])
            }
            (Some(_), EditOutcome::Healed) => Answer::default(),
            (None, _) if let Some(writer) = simulated_writer(world, key) => Answer::doubt(format!(
                "{writer} has the right to change {key}, and its containers do not run here. Use --provider kind"
            )),
            (None, EditOutcome::Healed) => Answer::faults([Fault::new(
                Code::AssertionFailed,
                format!("the edit of {name} was not healed"),
                [key],
                Diagnosis::EditNotHealed,
            )
            .late(true)]),
            (None, EditOutcome::Survives) => Answer::default(),
        };
        answer.showing("the edits came out as expected")
    }
}

/// A workload that might have acted on the object, had it really run.
fn simulated_writer(world: &World, key: &Key) -> Option<Key> {
    let mut pods = world.objects.of_kind("", "Pod").filter(|pod| !world.runs_containers() && !workload::is_finished(pod));
    pods.find(|pod| Action::change(world, key).is_granted_to(world, pod)).map(|pod| world.objects.workload_of(pod))
}
