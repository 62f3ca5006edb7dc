//! Whether real containers stay up, and how long they must be watched before that means anything.
//!
//! Times are those of our own records, in milliseconds, so that no other clock matters.

use std::collections::BTreeMap;

use super::messages::{self, Liveness};
use super::{World, rbac};
use crate::history::{Entry, EvidenceKind, Record};
use crate::model::{Allowance, Code, Container, Event, Key, Pod, Step};

/// A program that cannot read its settings, or reach what it needs, usually gives up within this time.
const FIRST_MOMENTS: u64 = 10_000;
/// A controller first elects a leader and fills its caches, and only then writes.
const WARM_UP: u64 = 15_000;
const WRITERS_QUIET: u64 = 5_000;
/// Some controllers write on a timer for ever.
const WRITERS_PATIENCE: u64 = 45_000;
/// For a probe's result to become an Event, and reach us.
const REPORTING: u64 = 2_000;

struct Run {
    pod_uid: String,
    restarts: i64,
    since: u64,
    /// When its startup probe passed, after which the liveness probe begins.
    started_up: Option<u64>,
    was_ready: bool,
    /// How long the run before lasted, if it had been ready.
    last_lasted: Option<u64>,
    probe_failed: Option<u64>,
    probe_timed_out: bool,
}

/// A container's restarts after its Application had converged.
#[derive(Default)]
pub struct Restarts {
    pub count: usize,
    pub exit_code: Option<i64>,
    pub by_liveness_probe: bool,
    /// Whether the probe got no answer in time, as opposed to a wrong one.
    pub has_timed_out: bool,
}

/// Both maps are by pod and container name.
#[derive(Default)]
pub struct Containers {
    runs: BTreeMap<(Key, String), Run>,
    pub restarts: BTreeMap<(Key, String), Restarts>,
}

impl Restarts {
    /// One exit may be a program that met a neighbour which was still starting.
    pub fn is_a_fall(&self) -> bool {
        self.by_liveness_probe || self.count >= 2
    }
}

/// Whether the step gives a container no reason to restart.
fn is_undisturbed(world: &World) -> bool {
    world.step.began_converged && matches!(world.current_step(), Some(Step::Settle | Step::Resync | Step::Assert(_)))
}

impl Containers {
    pub fn observe(&mut self, world: &World, record: &Record) {
        if !(world.has(EvidenceKind::Containers) && world.has(EvidenceKind::Barriers)) {
            return;
        }
        match &record.entry {
            Entry::StepStarted(_) => self.restarts.clear(),
            Entry::Object(pod) if pod.kind() == "Pod" && Pod(pod).is_long_running() && world.is_subjects_pod(pod) => {
                Pod(pod).containers().for_each(|container| self.note_container(world, Pod(pod), container));
            }
            Entry::Object(object) => Event::of(object).into_iter().for_each(|event| self.note_event(world, event)),
            _ => {}
        }
    }

    fn note_container(&mut self, world: &World, pod: Pod, container: Container) {
        let id = (pod.0.key(), container.name().to_owned());
        let before = self.runs.get(&id).filter(|run| run.pod_uid == pod.0.uid());
        if before.map_or(container.is_running(), |run| container.restarts() > run.restarts) {
            let ended = before.filter(|_| !pod.0.is_terminating());
            if let Some(ended) = ended.filter(|_| is_undisturbed(world)) {
                let restarts = self.restarts.entry(id.clone()).or_default();
                restarts.count += (container.restarts() - ended.restarts) as usize;
                restarts.exit_code = container.exit_code();
            }
            let run = Run {
                pod_uid: pod.0.uid().into(),
                restarts: container.restarts(),
                since: world.now,
                started_up: None,
                was_ready: false,
                last_lasted: ended.filter(|ended| ended.was_ready).map(|ended| world.now - ended.since),
                probe_failed: None,
                probe_timed_out: false,
            };
            self.runs.insert(id.clone(), run);
        }
        if let Some(run) = self.runs.get_mut(&id).filter(|_| container.has_started_up()) {
            run.started_up.get_or_insert(world.now);
            run.was_ready |= container.is_ready();
        }
    }

    fn note_event(&mut self, world: &World, event: Event) {
        let id = (event.subject(), event.container().unwrap_or_default().to_owned());
        let Some(run) = self.runs.get_mut(&id) else { return };
        match messages::liveness(event.message()) {
            Some(Liveness::Failed { timed_out }) => (run.probe_failed, run.probe_timed_out) = (Some(world.now), timed_out),
            Some(Liveness::Killing) if is_undisturbed(world) => {
                let restarts = self.restarts.entry(id).or_default();
                (restarts.by_liveness_probe, restarts.has_timed_out) = (true, run.probe_timed_out);
            }
            _ => {}
        }
    }

    pub fn fallen(&self) -> impl Iterator<Item = (&(Key, String), &Restarts)> {
        self.restarts.iter().filter(|(_, restarts)| restarts.is_a_fall())
    }

    /// Whether one has fallen that no allowance may cover. Then the others need no more watching.
    pub fn has_fatal_fall(&self, world: &World) -> bool {
        let may_be_allowed = |workload: &Key| {
            let fits = |allowed: &Allowance| allowed.object.as_ref().is_none_or(|pattern| workload.matches(pattern));
            world.header.allow.iter().any(|allowed| allowed.code == Code::Unhealthy && fits(allowed))
        };
        self.fallen().any(|((pod, _), _)| world.started_pods.get(pod).is_none_or(|(_, workload)| !may_be_allowed(workload)))
    }

    /// The containers that run now, and have not fallen.
    fn running<'a>(&'a self, world: &'a World) -> impl Iterator<Item = (Pod<'a>, Container<'a>, &'a Run)> {
        let standing = self.runs.iter().filter(|(id, _)| !self.restarts.get(id).is_some_and(Restarts::is_a_fall));
        standing.filter_map(|((key, name), run)| {
            let pod = Pod(world.objects.get(key).filter(|pod| pod.uid() == run.pod_uid && !pod.is_terminating())?);
            Some((pod, pod.containers().find(|container| container.name() == name && container.is_running())?, run))
        })
    }

    /// How long the youngest container has been seen to run.
    pub fn watched(&self, world: &World) -> Option<u64> {
        self.running(world).map(|(.., run)| world.now - run.since).min()
    }

    /// Workloads with a liveness probe that has not had its first chance to fail, and the time that this still takes.
    pub fn unprobed<'a>(&'a self, world: &'a World) -> impl Iterator<Item = (Key, u64)> {
        self.running(world).filter_map(|(pod, container, run)| {
            let probe = container.liveness_probe()?;
            let first = (run.since + probe.initial_delay).max(run.started_up.unwrap_or(world.now));
            let left = (first + probe.interval + REPORTING).checked_sub(world.now)?;
            Some((world.objects.workload_of(pod.0), left))
        })
    }

    /// Why `settle` should go on holding.
    pub fn pending(&self, world: &World) -> Option<String> {
        let reason = |(pod, container, run): (Pod, Container, &Run)| {
            let (workload, age) = (world.objects.workload_of(pod.0), world.now - run.since);
            let next_probe = container.liveness_probe().zip(run.probe_failed).map(|(probe, at)| at + probe.interval + REPORTING);
            let may_yet_write = age < WARM_UP || age < WRITERS_PATIENCE && world.now < world.changed + WRITERS_QUIET;
            if next_probe.is_some_and(|due| world.now < due) {
                Some(format!("watching whether the liveness probe of {workload} fails again"))
            } else if age < FIRST_MOMENTS + 2 * run.last_lasted.unwrap_or(0) {
                Some(format!("watching whether {workload} stays up"))
            } else {
                (may_yet_write && rbac::may_write(world, pod.0)).then(|| format!("watching what {workload} writes"))
            }
        };
        let unprobed = self.unprobed(world).max_by_key(|(_, left)| *left);
        let unprobed =
            unprobed.map(|(workload, left)| format!("the liveness probe of {workload} is due within {} s", left / 1000));
        unprobed.or_else(|| self.running(world).find_map(reason))
    }
}
