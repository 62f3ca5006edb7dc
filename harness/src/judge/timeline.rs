//! A short account of what each Application did, for reports.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::{World, words::brief};
use crate::history::Entry;

use crate::model::{App, Object, position};

/// Keeps the report of a long fight small.
const MOMENTS: usize = 2_000;

/// From this second on, the lane is in this state.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Moment {
    pub second: f64,
    /// An Application's name, or empty for the scenario's own steps.
    pub lane: String,
    /// `step`, `pending`, `syncing`, `retrying`, `converged`, `failed`, `deleted`, or `error` for an instant.
    pub state: String,
    pub detail: String,
}

#[derive(Default)]
pub struct Timeline {
    moments: Vec<Moment>,
    latest: BTreeMap<String, (&'static str, String)>,
    errors: BTreeSet<(String, String)>,
}

fn lane(world: &World, app: &str) -> String {
    if world.is_spoke() { format!("{}/{app}", world.cluster) } else { app.into() }
}

fn standing(world: &World, app: App) -> (&'static str, String) {
    let wave = app.tasks().filter_map(|task| position(world.rendered(&task.key())?.1)).max();
    match app.phase() {
        _ if app.is_converged() => ("converged", "Synced and Healthy".into()),
        _ if app.is_backing_off() => ("retrying", "waiting to retry".into()),
        _ if app.has_operation() => ("syncing", wave.map_or("syncing".into(), |wave| wave.to_string())),
        "Failed" | "Error" => ("failed", "the sync failed".into()),
        _ if app.sync().is_empty() => ("pending", "not yet compared".into()),
        _ => ("pending", format!("{} and {}", app.sync(), app.health())),
    }
}

impl Timeline {
    pub fn observe(&mut self, world: &World, at: u64, entry: &Entry) {
        match entry {
            Entry::StepStarted(info) => {
                self.add(at, "", "step", world.header.steps.get(info.index).map_or("", |step| step.name()).into())
            }
            Entry::Object(object) if object.kind() == "Application" => self.application(world, at, object),
            Entry::Deleted(key) if key.is_application() => self.add(at, &lane(world, &key.name), "deleted", "deleted".into()),
            _ => {}
        }
    }

    fn application(&mut self, world: &World, at: u64, object: &Object) {
        let (app, lane) = (App(object), &lane(world, object.name()));
        let (state, detail) = standing(world, app);
        if self.latest.insert(lane.into(), (state, detail.clone())) != Some((state, detail.clone())) {
            self.add(at, lane, state, detail);
        }
        let failures =
            app.tasks().filter(|task| task.has_failed()).map(|task| format!("{}: {}", task.key(), brief(task.message())));
        for error in failures.chain(app.errors().map(|condition| brief(condition.message()))) {
            if self.errors.insert((lane.into(), error.clone())) {
                self.add(at, lane, "error", error);
            }
        }
    }

    fn add(&mut self, at: u64, lane: &str, state: &str, detail: String) {
        if self.moments.len() < MOMENTS {
            self.moments.push(Moment { second: at as f64 / 1000.0, lane: lane.into(), state: state.into(), detail });
        }
    }

    pub fn moments(&self) -> Vec<Moment> {
        self.moments.clone()
    }
}
