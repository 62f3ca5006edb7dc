//! `edit-reverted`: an administrator's change was undone. Or, where it should have been, it was not.

use super::diff::{self, Difference};
use super::finding::named;
use super::{Finding, Progress, Ruling};
use crate::history::{Entry, Record};
use crate::judge::World;
use crate::model::{Code, Edit, EditOutcome, Key, Object, Step, workload};

const HOLD: u64 = 5_000;

#[derive(Default)]
pub struct Monitor {
    /// The edited object, the version that the edit made, and when.
    edited: Option<(Key, u64, u64)>,
    /// The first later version without the edit; `None` inside if the object was deleted.
    undone: Option<Option<(Object, Difference)>>,
}

impl Monitor {
    pub fn observe(&mut self, world: &World, record: &Record) {
        match (&record.entry, &self.edited, world.current_step()) {
            (Entry::StepStarted(_), ..) => *self = Self::default(),
            (Entry::Edited { key, version }, ..) => self.edited = Some((key.clone(), *version, record.at)),
            (Entry::Object(object), Some((key, version, _)), Some(Step::Edit(edit)))
                if self.undone.is_none() && object.key() == *key && object.version() >= *version =>
            {
                self.undone = diff::differences(&edit.patch, object).into_iter().next().map(|lost| Some((object.clone(), lost)));
            }
            (Entry::Deleted(deleted), Some((key, ..)), _) if deleted == key => self.undone = self.undone.take().or(Some(None)),
            _ => {}
        }
    }

    pub fn progress(&self, world: &World, edit: &Edit) -> Progress {
        let hold = edit.hold.map_or(HOLD, |span| span.0.as_millis() as u64);
        let is_watching = self
            .edited
            .as_ref()
            .is_some_and(|(.., at)| world.now < at + hold || edit.expect == EditOutcome::Healed && edit.hold.is_none());
        if self.undone.is_none() && is_watching {
            Progress::Waiting(format!("watching the edit of {}", edit.object))
        } else {
            Progress::Done
        }
    }

    pub fn rule(&self, world: &World, edit: &Edit) -> Ruling {
        let mut ruling = Ruling { reached: true, ..Ruling::default() };
        // The runner has recorded why there was no edit.
        let Some((key, version, _)) = &self.edited else { return ruling };
        let name = named(world, key);
        match (&self.undone, edit.expect) {
            (Some(Some((object, lost))), _) if object.version() == *version => {
                ruling
                    .undecided
                    .push(format!("the server did not store the edit of {key} as written, so it proves nothing{}", lost.lines()));
            }
            (Some(undone), EditOutcome::Survives) => {
                let manager = undone.as_ref().and_then(|(object, lost)| diff::manager_of(object, &lost.path));
                let who = world.writers.get(key).cloned().or(manager).unwrap_or("something".into());
                let change = undone.as_ref().map_or("\n  it was deleted".into(), |(_, lost)| lost.lines());
                let advice = match who == world.header.controller {
                    true => {
                        "Leave the field out of the template, or list it in `ignoreDifferences` with RespectIgnoreDifferences=true."
                    }
                    false => "A controller should remove only a value that it wrote itself, and that nobody has replaced since.",
                };
                ruling.findings.push(
                    Finding::new(
                        world,
                        Code::EditReverted,
                        format!("{who} undid an administrator's edit of {name}{change}"),
                        [key],
                    )
                    .advise(advice),
                );
            }
            (Some(_), EditOutcome::Healed) => {}
            (None, _) if let Some(writer) = simulated_writer(world, key) => {
                ruling.undecided.push(format!(
                    "{writer} has the right to change {key}, and its containers do not run here. Use --provider kind"
                ));
            }
            (None, EditOutcome::Healed) => {
                let advice = "Self-heal restores only fields that the manifest sets. Set the field, and turn on `selfHeal`.";
                ruling.findings.push(
                    Finding::new(world, Code::AssertionFailed, format!("the edit of {name} was not healed"), [key])
                        .advise(advice),
                );
            }
            (None, EditOutcome::Survives) => {}
        }
        ruling
    }
}

/// A workload that might have acted on the object, had it really run.
fn simulated_writer(world: &World, key: &Key) -> Option<Key> {
    let action = super::waits::missing::Action::new(
        &["update", "patch"],
        &key.group,
        &super::waits::missing::plural(world, key),
        &key.namespace,
        &key.name,
    );
    let mut pods = world.objects.of_kind("", "Pod").filter(|pod| world.header.simulated && !workload::is_finished(pod));
    pods.find(|pod| action.by(pod).iter().any(|question| super::rbac::grant(world, question).is_some()))
        .map(|pod| world.objects.workload_of(pod))
}
