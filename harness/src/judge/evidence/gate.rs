//! When each wave began, and when the child Applications before it were ready.

use std::collections::BTreeMap;

use super::World;
use crate::history::{Entry, Record};
use crate::model::{App, CRD, Key, Position, position};

/// Times are resource versions, which order writes exactly whatever order the watches deliver them in.
#[derive(Default)]
pub struct Gates {
    /// When each object was created in this step, or for an Application given a new spec.
    applied: BTreeMap<Key, u64>,
    /// Each version of each Application in this step: whether it was ready, and how it stood.
    states: BTreeMap<Key, Vec<(u64, bool, String)>>,
}

impl Gates {
    pub fn observe(&mut self, world: &World, record: &Record) {
        match &record.entry {
            Entry::StepStarted(_) => *self = Self::default(),
            Entry::Object(object) if world.header.require_order => {
                let (key, app) = (object.key(), App(object));
                if world.objects.get(&key).is_none_or(|old| key.is_application() && App(old).sources() != app.sources()) {
                    self.applied.entry(key.clone()).or_insert(object.version());
                }
                if key.is_application() {
                    let standing = if app.sync().is_empty() {
                        "not yet compared".into()
                    } else {
                        format!("{} and {}", app.sync(), app.health())
                    };
                    self.states.entry(key).or_default().push((object.version(), app.is_ready(), standing));
                }
            }
            _ => {}
        }
    }

    pub fn breaches<'a>(&'a self, world: &'a World) -> Vec<Breach<'a>> {
        let mut breaches = Vec::new();
        for (parent, render) in &world.renders {
            // Argo CD pulls these two forward to the first wave that needs them.
            let orderly = render.iter().filter(|(key, _)| !matches!(key.kind.as_str(), "Namespace" | CRD));
            let applied: Vec<_> =
                orderly.filter_map(|(key, manifest)| Some((*self.applied.get(key)?, key, position(manifest)?))).collect();
            for (since, child, place) in applied.iter().filter(|(_, key, _)| key.is_application() && !world.is_stubbed(key)) {
                let states = self.states.get(*child).map_or(&[][..], Vec::as_slice);
                let ready =
                    states.iter().find(|(version, ready, _)| *ready && version >= since).map_or(u64::MAX, |state| state.0);
                let mut early: Vec<_> = applied.iter().filter(|(version, _, later)| later > place && *version < ready).collect();
                early.sort();
                let Some((version, _, later)) = early.first() else { continue };
                let standing = states.iter().rfind(|state| state.0 < *version).map_or("not yet created", |state| &state.2);
                let (later, early) = (*later, early.iter().map(|(_, key, _)| *key).collect());
                breaches.push(Breach { parent, child, child_position: *place, standing, later, early });
            }
        }
        breaches
    }
}

/// A later wave began before a child of an earlier wave was ready.
pub struct Breach<'a> {
    pub parent: &'a Key,
    pub child: &'a Key,
    pub child_position: Position,
    /// How the child stood at that moment.
    pub standing: &'a str,
    pub later: Position,
    pub early: Vec<&'a Key>,
}
