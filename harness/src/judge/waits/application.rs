//! What an unconverged Application is waiting for.

use super::{Analysis, Node, State, Vertex, timers};
use crate::judge::{
    cause::Cause, cause::cause, convergence, delete, finding::some_of, forbidden, render_error, sync_failed, webhook,
};
use crate::model::{App, Json, Key, Task, position, workload::Need};

/// How long the controller may take to look at an Application at all, in milliseconds.
const FIRST_LOOK: u64 = 20_000;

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
        if key.namespace != world.header.argocd_namespace {
            let (theirs, ours) = (&key.namespace, &world.header.argocd_namespace);
            return undecided(format!(
                "is not in {ours}, the only namespace that Argo CD watches here. Run with --argocd-instance {theirs}"
            ));
        }
        if app.0.annotation("argocd.argoproj.io/skip-reconcile") == Some("true") {
            return undecided("is annotated skip-reconcile, so no controller watches it. Remove that".into());
        }
        if app.0.is_terminating() {
            return moving("is being deleted");
        }
        if let Some(error) = app.errors().find(|condition| condition["type"] != "SyncError") {
            return self.refused(app, error.text("/type"), error.text("/message"));
        }
        if !app.is_compared() || !convergence::is_on_target(world, app) {
            return moving(if world.now - world.changed > FIRST_LOOK {
                "has not been compared with its source"
            } else {
                "is being compared"
            });
        }
        if convergence::is_empty_root(world, app) {
            return render_error::empty_root(world, key)
                .map_or_else(|why| Vertex::new(State::Undecided, why), |found| Vertex::failed(vec![found]));
        }
        if self.rivals.contains(key) || self.drift.has_fight_in(world, key) {
            return Vertex::failed(Vec::new());
        }
        match app.phase() {
            "Running" if app.is_backing_off() => self.retrying(app),
            "Running" => self.operating(app),
            _ if app.has_operation() => moving("is starting or ending a sync"),
            "Failed" | "Error" if app.operation_is_current() || app.sync() == "Synced" => self.given_up(app),
            _ if app.sync() == "Synced" => self.unhealthy_resources(app),
            _ if !app.is_automated() && key != &world.root => {
                undecided("needs a manual sync. Give it `syncPolicy.automated`".into())
            }
            _ if app.phase() != "Succeeded" || !app.operation_is_current() => self.unsynced(app),
            _ if app.heals_itself() => self.unsynced(app),
            // Its sync succeeded and no other will come: the drift rule says what differs.
            _ if self.drift.has_stayed_out_of_sync(world, key) => Vertex::failed(Vec::new()),
            _ => self.unsynced(app),
        }
    }

    fn unsynced(&self, app: App) -> Vertex {
        let differing = || app.resources().iter().filter(|resource| resource["status"] == "OutOfSync");
        let needs_pruning = differing().next().is_some() && differing().all(|resource| resource.is_true("/requiresPruning"));
        let is_protected = |resource| {
            self.world
                .objects
                .get(&Key::referred_by(resource))
                .is_some_and(|live| crate::model::has_sync_option(live, "Prune=false"))
        };
        let key = app.0.key();
        if needs_pruning && (!app.0.is_true("/spec/syncPolicy/automated/prune") || differing().all(is_protected)) {
            let extra = some_of(differing().map(Key::referred_by));
            return Vertex::new(
                State::Undecided,
                format!("{key} stays OutOfSync until someone prunes {extra}. Turn on `automated.prune`"),
            );
        }
        Vertex::new(State::Moving, format!("{key} is OutOfSync"))
    }

    /// An error condition: the source cannot be rendered, or the spec is not acceptable.
    fn refused(&mut self, app: App, condition: &str, message: &str) -> Vertex {
        use render_error::Refusal;
        match render_error::classify(self.world, app, condition, message) {
            Refusal::Fault(findings) => Vertex::failed(findings),
            Refusal::Undecided(why) => Vertex::new(State::Undecided, why),
            Refusal::Machine(why) => Vertex::new(State::Broken, why),
            Refusal::Passing(finding) => {
                Vertex::new(State::Ailing(finding.into()), format!("{} cannot be compared yet", app.0.key()))
            }
            Refusal::Needs(key) => {
                Vertex::all(vec![Node::Missing(Need::whole(key.clone()))], format!("{} needs {key}", app.0.key()))
            }
        }
    }

    fn given_up(&mut self, app: App) -> Vertex {
        let failed: Vec<_> = app.tasks().filter(|task| task.has_failed()).collect();
        match failed.iter().find_map(|task| webhook::simulated(self.world, *task)) {
            Some(why) => Vertex::new(State::Undecided, why),
            None => Vertex::failed(sync_failed::findings(
                self.world,
                app,
                &failed,
                "Argo CD has given up, and will not try this revision again",
            )),
        }
    }

    /// Failed tasks that every retry will meet again.
    fn incurable<'t>(&mut self, app: App<'t>) -> Vec<Task<'t>> {
        let world = self.world;
        let failed: Vec<_> = app.tasks().filter(|task| task.has_failed()).collect();
        let intrinsic: Vec<_> = failed.iter().copied().filter(|task| cause(world, *task).is_permanent()).collect();
        let mut is_still_denied =
            |task: &Task| forbidden::quoted(&task.key(), task.message()).is_some_and(|request| !self.may(request.question()));
        if intrinsic.is_empty() && failed.iter().all(&mut is_still_denied) { failed } else { intrinsic }
    }

    /// An attempt has failed, and the next is scheduled.
    fn retrying(&mut self, app: App) -> Vertex {
        let (world, key) = (self.world, app.0.key());
        let incurable = self.incurable(app);
        if !incurable.is_empty() {
            return Vertex::failed(sync_failed::findings(world, app, &incurable, "no retry can cure this"));
        }
        let failed: Vec<_> = app.tasks().filter(|task| task.has_failed()).collect();
        let mut waits = Vec::new();
        for task in &failed {
            match cause(world, *task) {
                Cause::NoKind => waits.push(Node::Kind(Key::new(&task.key().group, &task.key().kind, "", ""))),
                Cause::Lacks(absent) => waits.push(Node::Missing(Need::whole(absent))),
                Cause::Webhook(name) => match (webhook::absent_backend(world, &name), webhook::simulated(world, *task)) {
                    (Some(backend), _) => waits.push(Node::Missing(Need::whole(backend))),
                    (None, Some(why)) => return Vertex::new(State::Undecided, why),
                    (None, None) => {}
                },
                _ => {}
            }
        }
        // While one failure may yet be cured, the retry may bring what the others lack.
        if !failed.is_empty() && waits.len() == failed.len() {
            let objects = some_of(failed.iter().map(|task| task.key()));
            return Vertex::all(
                waits,
                format!("{key} cannot get past {}, where {objects} fails on every retry", place(self, app, &failed)),
            );
        }
        Vertex::new(State::Moving, format!("{key} will retry its sync"))
    }

    /// A sync is running, and waits for the health of what it has applied.
    fn operating(&mut self, app: App) -> Vertex {
        let (world, key) = (self.world, app.0.key());
        let incurable = self.incurable(app);
        if !incurable.is_empty() {
            return Vertex::failed(sync_failed::findings(world, app, &incurable, "no retry can cure this"));
        }
        if let Some(why) = app.tasks().filter(|task| task.was_rejected()).find_map(|task| webhook::simulated(world, task)) {
            return Vertex::new(State::Undecided, why);
        }
        if !app.is_waiting() {
            return Vertex::new(State::Moving, format!("{key} is syncing"));
        }
        let mut pruned = app
            .tasks()
            .filter_map(|task| world.objects.get(&task.key()))
            .filter(|object| delete::foreign_finalizer(object).is_some());
        if let Some(held) = pruned.next() {
            return Vertex::all(vec![Node::Ready(held.key())], format!("{key} waits for {} to go", held.key()));
        }
        let is_awaited = |task: &Task| task.is_running() && (task.is_hook() || is_unsettled(app, &task.key()));
        let running: Vec<_> = app.tasks().filter(is_awaited).collect();
        let awaited = some_of(running.iter().map(|task| task.key()));
        let has_failure = app.tasks().any(Task::was_rejected);
        let release = timers::release(world, app).filter(|timer| timer.second * 1000 < world.step.bound as i64);
        if running.is_empty() || has_failure && app.has_retries_left() && release.is_some() {
            return Vertex::new(
                State::Moving,
                format!("{key} is syncing{}{awaited}", if running.is_empty() { "" } else { ": " }),
            );
        }
        let says = format!("{} of {key} waits for {awaited}", place(self, app, &running));
        Vertex::all(running.iter().map(|task| Node::Ready(task.key())).collect(), says)
    }

    fn unhealthy_resources(&mut self, app: App) -> Vertex {
        let key = app.0.key();
        let is_unhealthy = |resource: &&serde_json::Value| {
            !resource.is_true("/hook") && !matches!(resource.text("/health/status"), "" | "Healthy")
        };
        let unhealthy: Vec<_> = app.resources().iter().filter(is_unhealthy).map(Key::referred_by).collect();
        let says = format!(
            "{key} is {} until {} is healthy",
            app.health(),
            if unhealthy.is_empty() { "all of it".into() } else { some_of(&unhealthy) }
        );
        Vertex::all(unhealthy.into_iter().map(Node::Ready).collect(), says)
    }
}

/// Whether a sync would still wait for this resource: it has a health check, and is neither Healthy nor Degraded.
/// A namespace made by `CreateNamespace` is not listed, and its task reads Running for good.
pub fn is_unsettled(app: App, key: &Key) -> bool {
    let resource = app.resources().iter().find(|resource| Key::referred_by(resource) == *key);
    resource.is_some_and(|resource| !matches!(resource.text("/health/status"), "" | "Healthy" | "Degraded"))
}

fn place(analysis: &Analysis, app: App, tasks: &[Task]) -> String {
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
