//! Whether another attempt can cure a failed sync.

use super::{Analysis, Obstacle, State, Vertex, Wait, application::place, pod::CONTAINERS_TIME, timers};
use crate::judge::evidence::messages::{self, Cause, cause};
use crate::judge::evidence::{World, webhooks, words::some_of};
use crate::model::{App, Key, Task, workload::Need};

impl Analysis<'_> {
    pub(super) fn given_up(&mut self, app: App) -> Vertex {
        let failed: Vec<_> = app.tasks().filter(|task| task.has_failed()).collect();
        match failed.iter().find_map(|task| webhooks::simulated(self.world, *task)) {
            Some(why) => Vertex::new(State::Undecided, why),
            None => Vertex::failed(Obstacle::sync(app, &failed, "Argo CD has given up, and will not try this revision again")),
        }
    }

    /// Failed tasks that every retry will meet again.
    pub(super) fn incurable<'t>(&mut self, app: App<'t>) -> Vec<Task<'t>> {
        let world = self.world;
        let failed: Vec<_> = app.tasks().filter(|task| task.has_failed()).collect();
        let intrinsic: Vec<_> = failed.iter().copied().filter(|task| cause(world, *task).is_permanent()).collect();
        let mut is_still_denied =
            |task: &Task| messages::quoted(&task.key(), task.message()).is_some_and(|request| !self.may(request.question()));
        if intrinsic.is_empty() && failed.iter().all(&mut is_still_denied) { failed } else { intrinsic }
    }

    /// An attempt has failed, and the next is scheduled.
    pub(super) fn retrying(&mut self, app: App) -> Vertex {
        let (world, key) = (self.world, app.0.key());
        let incurable = self.incurable(app);
        if !incurable.is_empty() {
            return Vertex::failed(Obstacle::sync(app, &incurable, "no retry can cure this"));
        }
        let failed: Vec<_> = app.tasks().filter(|task| task.has_failed()).collect();
        let mut waits = Vec::new();
        for task in &failed {
            match (lacked_by(world, *task), webhooks::simulated(world, *task)) {
                (Some(wait), _) => waits.push(wait),
                // The stand-in may answer the next attempt.
                (None, Some(_)) if world.trusts_silence() && self.why_no_retry_helps(app, &failed).is_none() => {}
                (None, Some(why)) if task.was_rejected() => return Vertex::new(State::Undecided, why),
                (None, _) => {}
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
        match self.why_no_retry_helps(app, &failed).filter(|_| world.trusts_silence()) {
            Some(prospect) => Vertex::new(State::Still(Obstacle::sync(app, &failed, prospect)), format!("{key} keeps failing")),
            None => Vertex::new(State::Moving, format!("{key} will retry its sync")),
        }
    }

    fn why_no_retry_helps(&self, app: App, failed: &[Task]) -> Option<String> {
        let (world, key, repeats) = (self.world, app.0.key(), &self.evidence.repeats);
        if let Some(second) = timers::next_retry(world, app).filter(|second| world.is_after_the_bound(*second)) {
            return Some(format!("its next retry is due {second} s into the step, after the time bound"));
        }
        if failed.iter().map(|task| task.message()).chain([app.message()]).any(messages::is_passing) {
            return None;
        }
        let has_containers = world.runs_containers() && world.started_pods.values().any(|(pod, _)| !world.is_infrastructure(pod));
        let (count, span) = if has_containers { (3, CONTAINERS_TIME) } else { (2, 0) };
        let series =
            repeats.attempts.get(&key).filter(|series| series.is_hopeless(count, span, repeats.last_arrival(world, &key)))?;
        Some(format!("{} attempts failed the same way, and nothing is left to arrive", series.times.len()))
    }
}

/// What must come to exist before a failed task can succeed.
pub fn lacked_by(world: &World, task: Task) -> Option<Wait> {
    match cause(world, task) {
        Cause::NoKind => Some(Wait::Kind(Key::new(&task.key().group, &task.key().kind, "", ""))),
        Cause::Lacks(absent) => Some(Wait::Missing(Need::whole(absent))),
        Cause::Webhook(name) => webhooks::absent_backend(world, &name).map(|backend| Wait::Missing(Need::whole(backend))),
        _ => None,
    }
}
