//! What an unconverged Application is waiting for.

use super::retry::lacked_by;
use super::{Analysis, LULL, Obstacle, State, Vertex, Wait, has_been_silent, timers};
use crate::judge::evidence::{World, convergence, graph::Join, hydration, removal, revisions, rollout, webhooks, words::some_of};
use crate::model::{App, Json, Key, ManagedResource, Object, Task, has_sync_option, position};

/// How long the controller may take to look at an Application at all, in milliseconds.
const FIRST_LOOK: u64 = 20_000;
/// How long it may be silent over an Application that it has looked at.
const SECOND_LOOK: u64 = 2 * LULL;
/// It lists the cluster again 10 s after that has failed.
const SECOND_LISTING: u64 = 25_000;
/// A sync shows nothing while it applies one large object.
const ONE_APPLY: u64 = 45_000;
pub(super) const OWN_ARGO_CD: &str = "Check it as a root of its own";

impl Analysis<'_> {
    pub(super) fn application(&mut self, key: &Key) -> Vertex {
        let world = self.world;
        let moving = |what: &str| Vertex::new(State::Moving, format!("{key} {what}"));
        let undecided = |why: String| {
            Vertex::new(State::Undecided, format!("{key} {why}; or stand in for it with --stub-child {}", key.name))
        };
        let Some(app) = world.objects.get(key).map(App).filter(|app| !convergence::is_settled(world, *app)) else {
            return moving("is settling");
        };
        if world.is_away(key) {
            // Its spoke says whether it moves, and why not.
            return Vertex::new(State::Waiting(Join::All, Vec::new()), format!("{key} has not converged on its cluster"));
        }
        if let Some(doubt) = hydration::doubt_about(world, key) {
            return Vertex::new(State::Undecided, doubt);
        }
        if let Some(why) = why_not_ours(world, app).or_else(|| revisions::doubt(world, app.0)) {
            return undecided(why);
        }
        if app.0.annotation("argocd.argoproj.io/skip-reconcile") == Some("true") {
            return undecided("is annotated skip-reconcile, so no controller watches it. Remove that".into());
        }
        if app.0.is_terminating() {
            return moving("is being deleted");
        }
        if hydration::is_pending(world, app) {
            return self.hydration(app);
        }
        if let Some(error) = app.errors().find(|condition| condition.kind() != "SyncError") {
            // A rejected task names the object, which the comparison's error does not.
            let incurable = if world.trusts_silence() && app.operation_is_current() { self.incurable(app) } else { Vec::new() };
            if !incurable.is_empty() && error.message().contains("calculate diff") {
                return Vertex::failed(Obstacle::sync(app, &incurable, "no retry can cure this"));
            }
            let patience = if error.message().contains("cluster") { SECOND_LISTING } else { SECOND_LOOK };
            return self.source_error(app, error).still_if(has_been_silent(world, patience));
        }
        if !app.is_compared() || !convergence::is_on_target(world, app) {
            return moving(if world.now - world.changed > FIRST_LOOK {
                "has not been compared with its source"
            } else {
                "is being compared"
            });
        }
        if convergence::is_empty_root(world, app) {
            return self.empty_root();
        }
        if self.rivals.contains(key) || self.evidence.drift.has_fight_in(world, key) {
            return Vertex::reported_elsewhere();
        }
        match app.phase() {
            "Running" if app.is_backing_off() => self.retrying(app),
            "Running" => self.operating(app),
            _ if app.has_operation() => moving("is starting or ending a sync"),
            "Failed" | "Error" if app.operation_is_current() || app.sync() == "Synced" => self.given_up(app),
            _ if app.sync() == "Synced" => self.unhealthy_resources(app),
            _ if let Some(turn) = rollout::turn(world, app) => super::turn::of_application(key, turn),
            _ if !app.is_automated()
                && key != &world.root
                && rollout::set_of(world, app).is_none()
                && !app.has_synced_in_full() =>
            {
                undecided("needs a manual sync, and has had none. Give it `syncPolicy.automated`".into())
            }
            _ if app.phase() != "Succeeded" || !app.operation_is_current() => self.unsynced(app),
            _ if app.heals_itself() => self.unsynced(app),
            // Its sync succeeded and no other will come: the drift rule says what differs.
            _ if self.evidence.drift.has_stayed_out_of_sync(world, key) => Vertex::reported_elsewhere(),
            _ => self.unsynced(app),
        }
    }

    fn unsynced(&self, app: App) -> Vertex {
        let differing = || app.resources().filter(|resource| resource.is_out_of_sync());
        let needs_pruning = differing().next().is_some() && differing().all(ManagedResource::needs_pruning);
        let is_protected = |resource: ManagedResource| {
            self.world.objects.get(&resource.key()).is_some_and(|live| has_sync_option(live, "Prune=false"))
        };
        let key = app.0.key();
        if needs_pruning
            && (!app.prunes() && (!app.was_synced_by_hand() || key == self.world.root) || differing().all(is_protected))
        {
            let extra = some_of(differing().map(ManagedResource::key));
            return Vertex::new(
                State::Undecided,
                format!("{key} stays OutOfSync until someone prunes {extra}. Turn on `automated.prune`"),
            );
        }
        let (world, says) = (self.world, format!("{key} is OutOfSync"));
        match world.project_of(app).filter(|project| project.has("/spec/syncWindows/0")) {
            // Self-heal backs off for up to five minutes.
            _ if app.heals_itself() && app.phase() == "Succeeded" && app.operation_is_current() => {
                Vertex::new(State::Moving, says)
            }
            Some(project) if has_been_silent(world, SECOND_LOOK) => {
                Vertex::undecided(format!("{says}, and {} has sync windows. Test with a project that has none", project.key()))
            }
            _ => Vertex::idle(world, &key, SECOND_LOOK, says),
        }
    }

    /// A sync is running, and waits for the health of what it has applied.
    fn operating(&mut self, app: App) -> Vertex {
        let (world, key) = (self.world, app.0.key());
        let incurable = self.incurable(app);
        if !incurable.is_empty() {
            return Vertex::failed(Obstacle::sync(app, &incurable, "no retry can cure this"));
        }
        if let Some(why) = app.tasks().filter(|task| task.was_rejected()).find_map(|task| webhooks::simulated(world, task)) {
            return Vertex::new(State::Undecided, why);
        }
        if let Some(going) = still_going(world, app).filter(|_| !app.is_waiting()) {
            return Vertex::all(vec![Wait::Ready(going.clone())], format!("{key} cannot replace {going}"));
        } else if !app.is_waiting() {
            return Vertex::new(State::Moving, format!("{key} is syncing"));
        }
        let mut pruned = app
            .tasks()
            .filter_map(|task| world.objects.get(&task.key()))
            .filter(|object| removal::foreign_finalizer(object).is_some());
        if let Some(held) = pruned.next() {
            return Vertex::all(vec![Wait::Ready(held.key())], format!("{key} waits for {} to go", held.key()));
        }
        let is_awaited = |task: &Task| task.is_running() && (task.is_hook() || is_unsettled(app, &task.key()));
        let running: Vec<_> = app.tasks().filter(is_awaited).collect();
        let awaited = some_of(running.iter().map(|task| task.key()));
        let has_failure = app.tasks().any(Task::was_rejected);
        let release = timers::release(world, app).filter(|timer| !world.is_after_the_bound(timer.second));
        if app.message().contains("confirmation") && world.trusts_silence() {
            let way_out = "Test with values that leave `Prune=confirm` out";
            return Vertex::undecided(format!("{key} waits for a person: {}. {way_out}", app.message()));
        } else if let Some(going) = still_going(world, app).filter(|_| running.is_empty()) {
            return Vertex::all(vec![Wait::Ready(going.clone())], format!("{key} waits for {going} to go"));
        } else if running.is_empty() {
            // The message stays while the next wave is applied.
            let is_outdated = app.message().contains("healthy state") || app.message().contains("completion of hook");
            return Vertex::idle(world, &key, if is_outdated { ONE_APPLY } else { SECOND_LISTING }, format!("{key} is syncing"));
        } else if has_failure && app.has_retries_left() && release.is_some() {
            return Vertex::new(State::Moving, format!("{key} is syncing: {awaited}"));
        }
        let says = format!("{} of {key} waits for {awaited}", place(self, app, &running));
        Vertex::all(running.iter().map(|task| Wait::Ready(task.key())).collect(), says)
    }

    fn unhealthy_resources(&mut self, app: App) -> Vertex {
        let key = app.0.key();
        let unhealthy: Vec<_> = app.resources().filter(|resource| resource.is_unhealthy()).map(ManagedResource::key).collect();
        let says = format!(
            "{key} is {} until {} is healthy",
            app.health(),
            if unhealthy.is_empty() { "all of it".into() } else { some_of(&unhealthy) }
        );
        match unhealthy.is_empty() {
            true => Vertex::idle(self.world, &key, SECOND_LOOK, says),
            false => Vertex::all(unhealthy.into_iter().map(Wait::Ready).collect(), says),
        }
    }
}

/// An Application in another namespace may be meant for another Argo CD. Only a project with `sourceNamespaces` says otherwise.
fn why_not_ours(world: &World, app: App) -> Option<String> {
    if !world.has_argocd() && !world.is_visiting(&app.0.key()) {
        return Some(format!("is for an Argo CD on its own cluster, and none runs there. {OWN_ARGO_CD}"));
    }
    let (theirs, ours) = (app.0.namespace(), &world.header.argocd_namespace);
    let is_invited = world.project_of(app).is_some_and(|project| project.has("/spec/sourceNamespaces/0"));
    let flag = super::flags::moving_argocd(world, theirs);
    match (world.is_watched(theirs), theirs == ours || is_invited) {
        (true, true) => None,
        (true, false) => Some(format!(
            "is not in {ours}, and no AppProject {} there has `sourceNamespaces`. List {theirs} in those, or run with {flag}",
            app.project()
        )),
        (false, _) if world.features.application_namespaces.is_empty() => {
            Some(format!("is not in {ours}, the only namespace that Argo CD watches here. Run with {flag}"))
        }
        (false, _) => Some(format!("is in a namespace that Argo CD does not watch here. Run with {flag}")),
    }
}

/// The object that a sync has deleted, and waits to see gone.
fn still_going(world: &World, app: App) -> Option<Key> {
    // A forced replacement waits inside the apply, so no message names it.
    let is_forced = |(owner, manifest): (&Key, &Object)| *owner == app.0.key() && has_sync_option(manifest, "Force=true");
    let is_named =
        |key: &Key| app.message().contains(&format!("/{}/{}", key.kind, key.name)) || world.rendered(key).is_some_and(is_forced);
    let going = world.objects.iter().filter(|(key, object)| object.is_terminating() && is_named(key) && world.trusts_silence());
    going.map(|(key, _)| key.clone()).next()
}

/// Whether a sync would still wait for this resource: it has a health check, and is neither Healthy nor Degraded.
/// A namespace made by `CreateNamespace` is not listed, and its task reads Running for good.
pub fn is_unsettled(app: App, key: &Key) -> bool {
    app.resource(key).is_some_and(|resource| !matches!(resource.health(), "" | "Healthy" | "Degraded"))
}

/// What the Application waits for besides the tasks that have failed for good.
pub fn other_waits(world: &World, app: App, failed: &[Key]) -> Vec<Wait> {
    let others = app.tasks().filter(|task| task.has_failed() && !failed.contains(&task.key()));
    let unhealthy = app.resources().filter(|resource| resource.is_unhealthy()).map(ManagedResource::key);
    let live = unhealthy.filter(|key| !failed.contains(key) && world.objects.get(key).is_some());
    others.filter_map(|task| lacked_by(world, task)).chain(live.map(Wait::Ready)).collect()
}

pub(super) fn place(analysis: &Analysis, app: App, tasks: &[Task]) -> String {
    let render = analysis.world.renders.get(&app.0.key());
    let manifest = |task: &Task| {
        let key = task.key();
        // A generated name starts with the manifest's.
        render?.get(&key).or_else(|| {
            render?.iter().find(|(known, _)| known.kind == key.kind && key.name.starts_with(&known.name)).map(|(_, found)| found)
        })
    };
    tasks.iter().find_map(|task| position(manifest(task)?)).map_or("the sync".into(), |position| position.to_string())
}
