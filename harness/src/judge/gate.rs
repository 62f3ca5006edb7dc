//! `gate-violated`: a later wave began before a child of an earlier wave was ready.

use std::collections::BTreeMap;

use super::Finding;
use super::finding::{named, some_of};
use crate::history::{Entry, Record};
use crate::judge::World;
use crate::model::{App, CRD, Code, Key, position};

/// Times are resource versions, which order writes exactly whatever order the watches deliver them in.
#[derive(Default)]
pub struct Monitor {
    /// When each object was created in this step, or for an Application given a new spec.
    applied: BTreeMap<Key, u64>,
    /// Each version of each Application in this step: whether it was ready, and how it stood.
    states: BTreeMap<Key, Vec<(u64, bool, String)>>,
}

impl Monitor {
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

    pub fn findings(&self, world: &World) -> Vec<Finding> {
        let mut findings = Vec::new();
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
                let message = format!(
                    "{later} of {parent} began while {}, in {place}, was {standing}\n  applied too early: {}",
                    named(world, child),
                    some_of(early.iter().map(|(_, key, _)| named(world, key)))
                );
                let objects = [*child, parent].into_iter().chain(early.iter().map(|(_, key, _)| *key));
                findings.push(Finding::new(world, Code::GateViolated, message, objects).advise(advice(world)));
            }
        }
        findings
    }
}

fn advice(world: &World) -> &'static str {
    match world.header.gate {
        None => {
            "Waves wait for child Applications only if argocd-cm has `resource.customizations.health.argoproj.io_Application` \
             before the first sync. Make sure that your installer's setting reaches Argo CD; --mode gated shows the effect."
        }
        Some(_) => {
            "A child reads Healthy before its objects exist, and when they cannot be applied. Have the health check demand Synced as well."
        }
    }
}
