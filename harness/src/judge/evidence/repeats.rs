//! What has failed the same way several times running, and whether anything has arrived since that could help.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{World, messages};
use crate::history::{Entry, Record};
use crate::model::{App, Json, Key, Object, Part, Pod, is_hook, workload};

/// Failures with one and the same outcome.
#[derive(Default)]
pub struct Series {
    pub outcome: String,
    pub times: Vec<u64>,
    /// Each failure is seen in several versions of its object.
    counted: HashSet<String>,
}

impl Series {
    fn add(&mut self, failure: String, outcome: String, at: u64) {
        if self.counted.insert(failure) {
            if std::mem::replace(&mut self.outcome, outcome) != self.outcome {
                self.times.clear();
            }
            self.times.push(at);
        }
    }

    /// Whether it has `count` failures over `span` milliseconds, and the try that ended last began after `arrival`.
    pub fn is_hopeless(&self, count: usize, span: u64, arrival: u64) -> bool {
        let [first, .., last] = self.times[..] else { return false };
        self.times.len() >= count && last - first >= span && self.times[self.times.len() - 2] + SAME_MOMENT >= arrival
    }
}

/// What arrives this soon after a failure is in place before any backoff ends. In milliseconds.
const SAME_MOMENT: u64 = 4_000;

#[derive(Default)]
pub struct Repeats {
    /// By container name, and by pod or, where each try is a new pod, by workload.
    crashes: BTreeMap<(Key, String), Series>,
    /// By Application.
    pub attempts: BTreeMap<Key, Series>,
    /// When something last came or changed that no try makes anew.
    arrived: u64,
    finished: HashSet<String>,
    quotas: HashMap<Key, serde_json::Value>,
    rewrites: HashMap<Key, usize>,
    ready_since: HashMap<Key, u64>,
}

impl Repeats {
    pub fn observe(&mut self, world: &World, record: &Record) {
        match &record.entry {
            Entry::StepStarted(_) => (self.arrived, self.attempts) = (world.now, BTreeMap::new()),
            Entry::Object(object) => match object.kind() {
                "Pod" => self.note_pod(world, Pod(object)),
                "Application" => self.note_attempt(world, App(object)),
                _ => self.note_change(world, &object.key(), object),
            },
            Entry::Deleted(key) => {
                self.ready_since.remove(key);
                world.step.deleted.last().into_iter().for_each(|last| self.note_change(world, key, last));
            }
            Entry::StoodIn { part: Part::Operator, .. } => self.arrived = world.now,
            _ => {}
        }
    }

    fn note_change(&mut self, world: &World, key: &Key, object: &Object) {
        let follows_pods = workload::pod_template(object).is_some() || key.kind == "PodDisruptionBudget";
        let is_news = match key.kind.as_str() {
            "Event" | "Application" => false,
            // Each try changes what a quota has used.
            "ResourceQuota" => self.quotas.insert(key.clone(), object["spec"].clone()).as_ref() != Some(&object["spec"]),
            // A program that keeps a lock or its status in one rewrites it for ever.
            "ConfigMap" if world.rendered(key).is_none() => {
                *self.rewrites.entry(key.clone()).and_modify(|count| *count += 1).or_insert(0) < 2
            }
            _ => !follows_pods && !is_hook(object),
        };
        if is_news && world.changed == world.now {
            self.arrived = self.arrived.max(world.written.get(key).copied().unwrap_or(0));
        }
    }

    fn note_pod(&mut self, world: &World, pod: Pod) {
        let key = pod.0.key();
        if pod.is_long_running() && pod.0.holds("Ready") {
            self.ready_since.entry(key.clone()).or_insert(world.now);
        } else {
            self.ready_since.remove(&key);
        }
        if pod.0.text("/status/phase") == "Succeeded" {
            // A hook that every attempt runs again brings something only the first time.
            let owner = world.objects.workload_of(pod.0);
            let stem = world.objects.get(&owner).and_then(|job| job["metadata"]["generateName"].as_str());
            if self.finished.insert(stem.unwrap_or(&owner.name).into()) {
                self.arrived = world.now;
            }
        }
        for container in pod.containers().filter(|_| !pod.0.is_terminating()) {
            let ended_early = container.has_failed() || pod.is_long_running() && container.restarts() > 0;
            if let Some((run, outcome)) = container.last_end().filter(|_| ended_early) {
                let series = self.crashes.entry((retried_as(world, pod), container.name().into())).or_default();
                series.add(format!("{}{run}", pod.0.uid()), outcome, world.now);
            }
        }
    }

    fn note_attempt(&mut self, world: &World, app: App) {
        if app.is_backing_off() {
            let failed = app.tasks().filter(|task| task.has_failed());
            let outcome = failed.map(|task| format!("{}: {}\n", task.key().kind, messages::gist(task))).collect();
            let attempt = app.0.text("/status/operationState/finishedAt").into();
            self.attempts.entry(app.0.key()).or_default().add(attempt, outcome, world.now);
        }
    }

    pub fn crashes_of(&self, world: &World, pod: Pod, container: &str) -> Option<&Series> {
        self.crashes.get(&(retried_as(world, pod), container.into()))
    }

    /// When something last arrived that `needy` might have lacked. A container that keeps crashing is ready now and then.
    pub fn last_arrival(&self, world: &World, needy: &Key) -> u64 {
        let is_other = |pod: &Key| world.objects.get(pod).is_some_and(|pod| world.objects.workload_of(pod) != *needy);
        self.ready_since.iter().filter(|(pod, _)| is_other(pod)).map(|(_, since)| *since).fold(self.arrived, u64::max)
    }
}

fn retried_as(world: &World, pod: Pod) -> Key {
    if pod.0.text("/spec/restartPolicy") == "Never" { world.objects.workload_of(pod.0) } else { pod.0.key() }
}
