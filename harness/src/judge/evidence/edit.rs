//! What became of an administrator's edit.

use super::diff::{self, Difference};
use super::{Progress, World};
use crate::history::{Entry, Record};
use crate::model::{Edit, EditOutcome, Key, Object, Step};

const HOLD: u64 = 5_000;

#[derive(Default)]
pub struct Edits {
    /// The edited object, the version that the edit made, and when.
    pub edited: Option<(Key, u64, u64)>,
    /// The first later version without the edit; `None` inside if the object was deleted.
    pub undone: Option<Option<(Object, Difference)>>,
}

impl Edits {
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
}
