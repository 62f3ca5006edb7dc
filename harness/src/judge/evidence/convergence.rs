//! Converged: every Application is settled on what was asked for, and still is after a refresh.

use serde_json::Value;

use super::{World, hydration, ownership, revisions};
use crate::history::{Entry, Record};
use crate::model::{ARGO, App, Code, Json, Key, Meaning, Object, is_commit, location};

/// Whether the Application has been compared against the revision under test.
pub fn is_on_target(world: &World, app: App) -> bool {
    let same = |found: &str, wanted: &str| found.trim_start_matches('v') == wanted.trim_start_matches('v');
    let is_wanted = |wanted: &String| app.revisions().iter().any(|found| same(found, wanted));
    let is_pinned = |source: &Value| {
        let (url, asked) = (source.text("/repoURL"), source.text("/targetRevision"));
        is_commit(asked) || revisions::meaning(world, url, asked) == Some(&Meaning::AsInGit)
    };
    (app.0.key() != world.root || world.wanted_revision.as_ref().is_none_or(is_wanted))
        && other_commits(world, app).all(|(source, _)| is_pinned(source))
        && revisions::doubt(world, app.0).is_none()
        && !hydration::is_pending(world, app)
}

/// The sources that read the subject's repository at another commit than the one under test, each with that commit.
pub fn other_commits<'a>(world: &'a World, app: App<'a>) -> impl Iterator<Item = (&'a Value, &'a str)> {
    let found = match app.dry_source() {
        Some(_) => app.hydration().map(|operation| operation.text("/drySHA")).into_iter().collect(),
        None => app.revisions(),
    };
    app.written_sources().iter().zip(found).filter(|(source, found)| {
        world.served.as_ref().is_some_and(|(locations, commit)| {
            !source.has("/chart") && locations.contains(&location(source.text("/repoURL"))) && found != commit
        })
    })
}

pub fn is_empty_root(world: &World, app: App) -> bool {
    app.0.key() == world.root && app.is_empty()
}

/// Whether an allowance may accept a fight over this object. The finding is still made, and must match it in full.
pub fn is_tolerated(world: &World, key: &Key) -> bool {
    let fits = |code| match code {
        Code::Drift | Code::SharedResource if world.is_format_1() => true,
        Code::Drift => !ownership::is_shared(world, key),
        Code::SharedResource => ownership::is_shared(world, key),
        _ => false,
    };
    world
        .header
        .allow
        .iter()
        .any(|allowed| allowed.object.as_ref().is_none_or(|pattern| key.matches(pattern)) && fits(allowed.code))
}

/// Whether the object differs because an administrator changed it, in an Application that lets such a change be.
pub fn is_left_to_administrator(world: &World, app: App, key: &Key) -> bool {
    !world.is_format_1() && !app.heals_itself() && world.touched.contains(key)
}

/// Converged but for differences that are accepted. They never end, and must not hide the other faults.
fn is_as_good_as_converged(world: &World, app: App) -> bool {
    if world.header.allow.is_empty() && world.touched.is_empty() {
        return false;
    }
    let may_differ = |key: Key| is_tolerated(world, &key) || is_left_to_administrator(world, app, &key);
    let is_healing = app.healing().next().is_some() && app.tasks().all(|task| !task.has_failed() || may_differ(task.key()));
    let has_synced = is_healing || !app.has_operation() && app.phase() == "Succeeded" && app.operation_is_current();
    let is_sound = app.health() == "Healthy" && app.is_compared() && app.errors().next().is_none();
    has_synced
        && is_sound
        && app.resources().any(|resource| may_differ(resource.key()))
        && app.resources().all(|resource| !resource.is_out_of_sync() || may_differ(resource.key()))
}

pub fn is_settled(world: &World, app: App) -> bool {
    if world.is_away(&app.0.key()) {
        return world.fleet.settled_away.contains(&app.0.key()) || world.is_stubbed(&app.0.key());
    }
    // The children are listed in the status, and may not have reached us through their own watch yet.
    let mut listed =
        app.resources().map(|resource| resource.key()).filter(|key| key.group == ARGO && key.kind.starts_with("Application"));
    let is_whole = !is_empty_root(world, app) && listed.all(|child| world.objects.get(&child).is_some());
    let is_under_test = is_on_target(world, app) && !hydration::is_unhydrated(world, app);
    world.is_stubbed(&app.0.key()) || (app.is_converged() || is_as_good_as_converged(world, app)) && is_under_test && is_whole
}

/// Whether an ApplicationSet has made its Applications, and we have seen them all.
pub fn has_generated(world: &World, set: &Object) -> bool {
    let exists =
        |child| world.objects.get(&Key { group: ARGO.into(), kind: "Application".into(), ..Key::referred_by(child) }).is_some();
    set.holds("ResourcesUpToDate") && !set.holds("ErrorOccurred") && set.list("/status/resources").iter().all(exists)
}

pub fn is_converged(world: &World) -> bool {
    let sets_are_done = || world.application_sets().all(|set| has_generated(world, set));
    (world.is_spoke() || world.objects.get(&world.root).is_some())
        && world.apps().all(|app| is_settled(world, app))
        && sets_are_done()
}

#[derive(Default)]
pub struct Convergence {
    /// Since when everything has been converged.
    since: Option<u64>,
    confirmed: bool,
}

impl Convergence {
    pub fn observe(&mut self, world: &World, record: &Record) {
        let matters = match &record.entry {
            Entry::Object(object) => object.key().group == ARGO,
            Entry::Deleted(key) => key.group == ARGO,
            Entry::StepStarted(_) | Entry::Target { .. } | Entry::Served { .. } | Entry::SetAside { .. } | Entry::Refreshed => {
                true
            }
            _ => false,
        };
        if matters {
            self.since = is_converged(world).then(|| self.since.unwrap_or(world.now));
            let is_new_goal = matches!(record.entry, Entry::StepStarted(_) | Entry::Target { .. } | Entry::SetAside { .. });
            self.confirmed = self.since.is_some() && !is_new_goal && (self.confirmed || matches!(record.entry, Entry::Refreshed));
        }
    }

    pub fn is_proved(&self, world: &World) -> bool {
        self.confirmed && self.is_in_time(world)
    }

    pub fn lacks_only_a_refresh(&self, world: &World) -> bool {
        !self.confirmed && self.is_in_time(world)
    }

    fn is_in_time(&self, world: &World) -> bool {
        self.since.is_some_and(|since| since <= world.step.started + world.step.bound)
    }
}
