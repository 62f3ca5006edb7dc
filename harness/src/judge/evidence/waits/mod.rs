//! Builds the wait-for graph of an unconverged step, and says what follows from it.
//!
//! Each leaf names its mover: a container, a controller with work in hand, or a timer. One that has none stands still.

mod application;
pub mod deletion;
mod flags;
pub mod missing;
mod obstacle;
mod platform;
mod pod;
mod producers;
mod ready;
mod refusal;
mod retry;
mod scheduling;
mod secrets;
mod source;
mod stall;
mod storage;
pub mod timers;
mod turn;
mod workload;

use std::collections::{BTreeMap, BTreeSet};

pub use obstacle::{Obstacle, SourceFault};
pub use stall::Stall;

use super::graph::{Graph, Join};
use super::{Evidence, Progress, World, convergence, ownership, words::last_said};
use crate::history::Question;
use crate::model::{App, Key, Object, Pod, workload::Need, workload::is_finished};

/// How long a controller that has work in hand can be silent, in milliseconds. The wave delay is the longest such pause.
const LULL: u64 = 4_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// The Application gets past what it is waiting for now.
    App(Key),
    /// The live object becomes healthy.
    Ready(Key),
    /// The object, or a key in it, comes to exist.
    Missing(Need),
    /// The definition of a kind comes to exist. The key has no name.
    Kind(Key),
    /// This workload may do what the boxed node needs.
    Producer(Key, Box<Wait>),
}

impl Wait {
    /// The object that a report names for it. A pod stands for its workload.
    pub fn subject(&self, world: &World) -> Key {
        match self {
            Self::Missing(need) => need.object.clone(),
            Self::Ready(key) if key.kind == "Pod" => {
                world.objects.get(key).map_or(key.clone(), |pod| world.objects.workload_of(pod))
            }
            Self::App(key) | Self::Ready(key) | Self::Kind(key) | Self::Producer(key, _) => key.clone(),
        }
    }
}

pub enum State {
    /// It waits for other nodes, and does nothing itself.
    Waiting(Join, Vec<Wait>),
    /// It will change by itself.
    Moving,
    /// It has been failing for a while, and may yet recover.
    Ailing(Obstacle),
    /// Nothing of its own will change it. Whatever else moves may yet do so.
    Still(Obstacle),
    /// It hinges on something that this cluster cannot show. The vertex says what, and the way out.
    Undecided,
    /// It has failed for good. There is no obstacle where a rule of its own reports it.
    Failed(Option<Obstacle>),
    /// The machine has failed it.
    Broken,
}

pub struct Vertex {
    /// A clause that says what the node is doing.
    pub says: String,
    pub state: State,
}

impl Vertex {
    fn new(state: State, says: impl Into<String>) -> Self {
        Self { says: says.into(), state }
    }

    fn all(waits: Vec<Wait>, says: impl Into<String>) -> Self {
        Self::new(if waits.is_empty() { State::Moving } else { State::Waiting(Join::All, waits) }, says)
    }

    fn failed(obstacle: Obstacle) -> Self {
        Self::new(State::Failed(Some(obstacle)), "")
    }

    fn undecided(why: impl Into<String>) -> Self {
        Self::new(State::Undecided, why)
    }

    /// For what has no mover that we know of. It stands still once the cluster has been silent for `patience`.
    fn idle(world: &World, key: &Key, patience: u64, says: impl Into<String>) -> Self {
        let silent = || Obstacle::Silent { key: key.clone(), said: last_said(world, key) };
        Self::new(if has_been_silent(world, patience) { State::Still(silent()) } else { State::Moving }, says)
    }

    /// Turns ailing into still, if no mover is left.
    fn still_if(self, is_still: bool) -> Self {
        match self.state {
            State::Ailing(obstacle) if is_still => Self::new(State::Still(obstacle), self.says),
            _ => self,
        }
    }

    fn reported_elsewhere() -> Self {
        Self::new(State::Failed(None), "")
    }

    pub fn waits(&self) -> &[Wait] {
        if let State::Waiting(_, waits) = &self.state { waits } else { &[] }
    }
}

fn has_been_silent(world: &World, patience: u64) -> bool {
    // On a starved machine, one piece of work can take several times as long.
    world.trusts_silence() && world.silence() >= patience * if world.servers.starvation().is_some() { 3 } else { 1 }
}

/// The subject's pods that are starting, stopping, or at work on a task that ends.
fn busy_pods(world: &World) -> impl Iterator<Item = Wait> {
    let is_busy = |pod: &&Object| pod.is_terminating() || !(Pod(pod).is_long_running() && pod.holds("Ready"));
    let pods = world.objects.of_kind("", "Pod").filter(|pod| world.is_subjects_pod(pod) && !is_finished(pod));
    pods.filter(is_busy).map(|pod| Wait::Ready(pod.key()))
}

pub struct Analysis<'a> {
    pub world: &'a World,
    evidence: &'a Evidence,
    rivals: BTreeSet<Key>,
    pub vertices: BTreeMap<Wait, Vertex>,
    /// What an Application whose sync has failed would still wait for, were that mended.
    beside_failure: BTreeSet<Wait>,
    /// Those, and all that only they lead to. They can show a second fault, and never delay the verdict.
    bystanders: BTreeSet<Wait>,
    /// Rights that the graph depends on, and that the history has no answer for.
    questions: BTreeSet<Question>,
}

impl<'a> Analysis<'a> {
    fn empty(evidence: &'a Evidence) -> Self {
        let world = &evidence.world;
        Self {
            world,
            evidence,
            rivals: ownership::rivals(world),
            vertices: BTreeMap::new(),
            beside_failure: BTreeSet::new(),
            bystanders: BTreeSet::new(),
            questions: BTreeSet::new(),
        }
    }

    pub fn of(evidence: &'a Evidence) -> Self {
        let (world, mut analysis) = (&evidence.world, Self::empty(evidence));
        let apps = world.apps().filter(|app| !convergence::is_settled(world, *app)).map(|app| Wait::App(app.0.key()));
        let sets = world.application_sets().filter(|set| !convergence::has_generated(world, set));
        analysis.explore(apps.chain(sets.map(|set| Wait::Ready(set.key()))).collect());
        // No Application need be waiting for the pod whose start or end frees what stands still.
        if analysis.first(|state| matches!(state, State::Still(_) | State::Undecided)).is_some() && world.trusts_silence() {
            analysis.explore(busy_pods(world).collect());
        }
        let failed = analysis.vertices.values().filter_map(|vertex| match &vertex.state {
            State::Failed(Some(Obstacle::Sync { app, tasks, .. })) if !world.is_format_1() => {
                Some((App(world.objects.get(app)?), tasks))
            }
            _ => None,
        });
        analysis.beside_failure = failed.flat_map(|(app, tasks)| application::other_waits(world, app, tasks)).collect();
        analysis.bystanders = analysis.explore(analysis.beside_failure.iter().cloned().collect());
        analysis
    }

    /// Adds these and all that they wait for. Returns those that are new.
    fn explore(&mut self, mut pending: Vec<Wait>) -> BTreeSet<Wait> {
        let mut added = BTreeSet::new();
        while let Some(node) = pending.pop() {
            if !self.vertices.contains_key(&node) {
                let vertex = match &node {
                    Wait::App(key) => self.application(key),
                    Wait::Ready(key) => self.ready(key),
                    Wait::Missing(need) => self.missing(need),
                    Wait::Kind(kind) => self.missing_kind(kind),
                    Wait::Producer(workload, wanted) => self.producer(workload, wanted),
                };
                pending.extend(vertex.waits().iter().cloned());
                added.insert(node.clone());
                self.vertices.insert(node, vertex);
            }
        }
        added
    }

    /// The API server's answer. Until there is one, the answer is the one that rules out a deadlock.
    fn may(&mut self, question: Question) -> bool {
        self.world.answers.get(&question).copied().unwrap_or_else(|| {
            self.questions.insert(question);
            true
        })
    }

    pub fn graph(&self) -> Graph<Wait> {
        let join = |vertex: &Vertex| if let State::Waiting(join, _) = vertex.state { join } else { Join::All };
        Graph(self.vertices.iter().map(|(node, vertex)| (node.clone(), (join(vertex), vertex.waits().to_vec()))).collect())
    }

    fn first(&self, test: impl Fn(&State) -> bool) -> Option<&Vertex> {
        // Backwards, because objects sort after Applications and say more.
        self.vertices
            .iter()
            .rev()
            .find(|(wait, vertex)| test(&vertex.state) && !self.bystanders.contains(wait))
            .map(|(_, vertex)| vertex)
    }

    pub fn progress(&self) -> Progress {
        if !self.questions.is_empty() {
            return Progress::Ask(self.questions.iter().cloned().collect());
        }
        if let Some(moving) = self.first(|state| matches!(state, State::Moving)) {
            return Progress::Waiting(moving.says.clone());
        }
        let is_lost =
            self.first(|state| matches!(state, State::Failed(_) | State::Broken)).is_some() || !self.graph().dead().is_empty();
        match self.first(|state| matches!(state, State::Ailing(_))) {
            Some(ailing) if !is_lost => Progress::Waiting(ailing.says.clone()),
            None if self.vertices.is_empty() => Progress::Waiting("the root Application is being created".into()),
            _ => Progress::Stuck,
        }
    }
}
