//! Converged: every Application is settled on what was asked for, and still is after a refresh.

use crate::history::{Entry, Record};
use crate::judge::World;
use crate::model::{ARGO, Allowance, App, Code, Json, Key, Object};

/// Whether the root has been compared against the revision that the harness gave it.
pub fn is_on_target(world: &World, app: App) -> bool {
    let same = |found: &str, wanted: &str| found.trim_start_matches('v') == wanted.trim_start_matches('v');
    app.0.key() != world.root
        || world.wanted_revision.as_ref().is_none_or(|wanted| app.revisions().iter().any(|found| same(found, wanted)))
}

pub fn is_empty_root(world: &World, app: App) -> bool {
    app.0.key() == world.root && app.resources().iter().all(|resource| resource.is_true("/hook"))
}

/// Whether the user has accepted that this object is fought over.
pub fn is_tolerated(world: &World, key: &Key) -> bool {
    let covers = |allowance: &Allowance| allowance.object.as_ref().is_none_or(|pattern| key.matches(pattern));
    world.header.allow.iter().filter(|allowance| matches!(allowance.code, Code::Drift | Code::SharedResource)).any(covers)
}

/// Converged but for an accepted fight, which never ends and must not hide the other faults.
fn is_as_good_as_converged(world: &World, app: App) -> bool {
    let is_healing = app.0.has("/operation/sync/resources/0")
        && app.tasks().all(|task| !task.has_failed() || is_tolerated(world, &task.key()));
    let has_synced = is_healing || !app.has_operation() && app.phase() == "Succeeded" && app.operation_is_current();
    let is_fine =
        |resource: &serde_json::Value| resource["status"] != "OutOfSync" || is_tolerated(world, &Key::referred_by(resource));
    let has_a_fight = || app.resources().iter().any(|resource| is_tolerated(world, &Key::referred_by(resource)));
    let is_sound = app.health() == "Healthy" && app.is_compared() && app.errors().next().is_none();
    !world.header.allow.is_empty() && has_synced && is_sound && has_a_fight() && app.resources().iter().all(is_fine)
}

pub fn is_settled(world: &World, app: App) -> bool {
    // The children are listed in the status, and may not have reached us through their own watch yet.
    let mut listed =
        app.resources().iter().map(Key::referred_by).filter(|key| key.group == ARGO && key.kind.starts_with("Application"));
    let is_whole = !is_empty_root(world, app) && listed.all(|child| world.objects.get(&child).is_some());
    world.is_stubbed(&app.0.key())
        || (app.is_converged() || is_as_good_as_converged(world, app)) && is_on_target(world, app) && is_whole
}

/// Whether an ApplicationSet has made its Applications, and we have seen them all.
pub fn has_generated(world: &World, set: &Object) -> bool {
    let exists =
        |child| world.objects.get(&Key { group: ARGO.into(), kind: "Application".into(), ..Key::referred_by(child) }).is_some();
    set.holds("ResourcesUpToDate") && !set.holds("ErrorOccurred") && set.list("/status/resources").iter().all(exists)
}

pub fn is_converged(world: &World) -> bool {
    let sets_are_done = || world.objects.of_kind(ARGO, "ApplicationSet").all(|set| has_generated(world, set));
    world.objects.get(&world.root).is_some() && world.apps().all(|app| is_settled(world, app)) && sets_are_done()
}

#[derive(Default)]
pub struct Monitor {
    /// Since when everything has been converged.
    since: Option<u64>,
    confirmed: bool,
}

impl Monitor {
    pub fn observe(&mut self, world: &World, record: &Record) {
        let matters = match &record.entry {
            Entry::Object(object) => object.key().group == ARGO,
            Entry::Deleted(key) => key.group == ARGO,
            Entry::StepStarted(_) | Entry::Target { .. } | Entry::Refreshed => true,
            _ => false,
        };
        if matters {
            self.since = is_converged(world).then(|| self.since.unwrap_or(world.now));
            let is_new_goal = matches!(record.entry, Entry::StepStarted(_) | Entry::Target { .. });
            self.confirmed = self.since.is_some() && !is_new_goal && (self.confirmed || matches!(record.entry, Entry::Refreshed));
        }
    }

    pub fn is_proved(&self, world: &World) -> bool {
        self.confirmed && self.since.is_some_and(|since| since <= world.step.started + world.step.bound)
    }
}
