//! Builds the wait-for graph of an unconverged step, and says what follows from it.
//!
//! Whatever is not understood counts as moving. So ignorance can cost time, and never a false `deadlock`.

mod application;
pub mod missing;
mod ready;
pub mod timers;

use std::collections::{BTreeMap, BTreeSet};

use super::graph::{Graph, Join};
use super::{Finding, Progress, Ruling, convergence, deadlock, drift, timeout};
use crate::history::Question;
use crate::judge::World;
use crate::model::{ARGO, Key, workload::Need};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    /// The Application gets past what it is waiting for now.
    App(Key),
    /// The live object becomes healthy.
    Ready(Key),
    /// The object, or a key in it, comes to exist.
    Missing(Need),
    /// The definition of a kind comes to exist. The key has no name.
    Kind(Key),
    /// This workload may do what the boxed node needs.
    Producer(Key, Box<Node>),
}

impl Node {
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
    Waiting(Join, Vec<Node>),
    /// It will change by itself.
    Moving,
    /// It has been failing for a while, and may yet recover.
    Ailing(Box<Finding>),
    /// It hinges on something that this cluster cannot show. The vertex says what, and the way out.
    Undecided,
    /// It has failed for good. There are no findings where a rule of its own reports it.
    Failed(Vec<Finding>),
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

    fn all(waits: Vec<Node>, says: impl Into<String>) -> Self {
        Self::new(if waits.is_empty() { State::Moving } else { State::Waiting(Join::All, waits) }, says)
    }

    fn failed(findings: Vec<Finding>) -> Self {
        Self::new(State::Failed(findings), "")
    }

    pub fn waits(&self) -> &[Node] {
        if let State::Waiting(_, waits) = &self.state { waits } else { &[] }
    }
}

pub struct Analysis<'a> {
    pub world: &'a World,
    drift: &'a drift::Monitor,
    rivals: BTreeSet<Key>,
    pub vertices: BTreeMap<Node, Vertex>,
    /// Rights that the graph depends on, and that the history has no answer for.
    questions: BTreeSet<Question>,
}

impl<'a> Analysis<'a> {
    pub fn of(world: &'a World, drift: &'a drift::Monitor) -> Self {
        let mut analysis = Self {
            world,
            drift,
            rivals: super::shared_resource::rivals(world),
            vertices: BTreeMap::new(),
            questions: BTreeSet::new(),
        };
        let apps = world.apps().filter(|app| !convergence::is_settled(world, *app)).map(|app| Node::App(app.0.key()));
        let sets = world.objects.of_kind(ARGO, "ApplicationSet").filter(|set| !convergence::has_generated(world, set));
        let mut pending: Vec<_> = apps.chain(sets.map(|set| Node::Ready(set.key()))).collect();
        while let Some(node) = pending.pop() {
            if !analysis.vertices.contains_key(&node) {
                let vertex = match &node {
                    Node::App(key) => analysis.application(key),
                    Node::Ready(key) => analysis.ready(key),
                    Node::Missing(need) => analysis.missing(need),
                    Node::Kind(kind) => analysis.missing_kind(kind),
                    Node::Producer(workload, wanted) => analysis.producer(workload, wanted),
                };
                pending.extend(vertex.waits().iter().cloned());
                analysis.vertices.insert(node, vertex);
            }
        }
        analysis
    }

    /// The API server's answer. Until there is one, the answer is the one that rules out a deadlock.
    fn may(&mut self, question: Question) -> bool {
        self.world.answers.get(&question).copied().unwrap_or_else(|| {
            self.questions.insert(question);
            true
        })
    }

    pub fn graph(&self) -> Graph<Node> {
        let join = |vertex: &Vertex| if let State::Waiting(join, _) = vertex.state { join } else { Join::All };
        Graph(self.vertices.iter().map(|(node, vertex)| (node.clone(), (join(vertex), vertex.waits().to_vec()))).collect())
    }

    fn first(&self, test: impl Fn(&State) -> bool) -> Option<&Vertex> {
        // Backwards, because objects sort after Applications and say more.
        self.vertices.values().rev().find(|vertex| test(&vertex.state))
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

    /// Enters the reasons why the step did not converge, the most exact that can be proved.
    pub fn explain(&self, ruling: &mut Ruling) {
        let (mut ailing, mut is_explained) = (Vec::new(), false);
        ruling.findings.extend(deadlock::findings(self));
        for vertex in self.vertices.values() {
            match &vertex.state {
                State::Failed(findings) => {
                    is_explained = true;
                    ruling.findings.extend(findings.iter().cloned());
                }
                State::Ailing(finding) => ailing.push((**finding).clone()),
                State::Undecided => ruling.undecided.push(vertex.says.clone()),
                State::Broken => ruling.errors.push(vertex.says.clone()),
                State::Moving | State::Waiting(..) => {}
            }
        }
        // With any of those, what is still slow or ailing is most likely their consequence.
        if !is_explained && ruling.findings.is_empty() && ruling.undecided.is_empty() && ruling.errors.is_empty() {
            timeout::rule(self, ailing, ruling);
        }
    }
}
