//! What a Deployment, StatefulSet, DaemonSet or Job needs before it is healthy.

use super::{Analysis, LULL, Obstacle, State, Vertex, Wait};
use crate::judge::evidence::{messages, words::named};
use crate::model::workload::{self, Need};
use crate::model::{Condition, Json, Object, Pod, Workload};

impl Analysis<'_> {
    pub(super) fn workload(&mut self, object: &Object) -> Vertex {
        let (world, key) = (self.world, object.key());
        let rejection =
            world.pods_of(&key).filter_map(|pod| Pod(pod).rejection()).find(|(reason, _)| messages::is_final_rejection(reason));
        if let Some((_, why)) = rejection {
            return Vertex::failed(Obstacle::PodRefused { key: key.clone(), why: why.into() });
        }
        if let Some(failure) = Condition::of(object, "Failed").filter(|failure| failure.is_true()) {
            return Vertex::failed(Obstacle::Unhealthy { key, why: failure.message().into() });
        }
        let is_unready = |pod: &&Object| !pod.is_terminating() && !workload::is_finished(pod) && !pod.holds("Ready");
        let pods: Vec<_> = world.pods_of(&key).filter(is_unready).map(|pod| Wait::Ready(pod.key())).collect();
        if !pods.is_empty() {
            return Vertex::all(pods, "");
        }
        let says = format!("{key} is not {} yet", if key.kind == "Job" { "finished" } else { "ready" });
        if object.holds("Complete") || Workload(object).replicas() == Some(0) {
            return Vertex::new(State::Moving, says);
        }
        let account =
            workload::account(object).filter(|account| account.name != "default" && world.objects.get(account).is_none());
        if let Some(account) = account {
            return Vertex::all(
                vec![Wait::Missing(Need::whole(account))],
                format!("{} cannot create a pod without that account", named(world, &key)),
            );
        }
        self.refused_pods(object).unwrap_or_else(|| self.between_pods(object, says))
    }

    /// No pod is on its way up, so only a timer or the workload's controller can move it.
    fn between_pods(&self, object: &Object, says: String) -> Vertex {
        let (world, key) = (self.world, object.key());
        let pods = || world.pods_of(&key).map(Pod);
        if key.kind == "Job" && pods().any(|pod| !workload::is_finished(pod.0)) {
            return Vertex::new(State::Moving, says);
        }
        let mut failed = pods().filter(|pod| key.kind == "Job" && pod.0.text("/status/phase") == "Failed").peekable();
        if failed.peek().is_some() {
            // The Job backs off, and then makes another pod.
            return failed
                .find_map(|pod| self.awaiting(pod, &key).or_else(|| self.crash_loop(pod, &key)))
                .unwrap_or(Vertex::new(State::Moving, says));
        }
        let readiness = pods().filter_map(|pod| pod.0.condition("Ready")?.time("/lastTransitionTime")).max();
        let wait = object.number("/spec/minReadySeconds").unwrap_or(0);
        match readiness.map(|since| world.seconds_into_step(since) + wait) {
            Some(second) if world.is_after_the_bound(second) && wait > 0 && world.trusts_silence() => {
                Vertex::new(State::Still(Obstacle::LateTimer { key: key.clone(), timer: "minReadySeconds".into(), second }), says)
            }
            _ => Vertex::idle(world, &key, LULL + wait.unsigned_abs() * 1000, says),
        }
    }
}
