//! What records add up to. Nothing here is a finding: the rules in `claims` say what it means.

pub mod assertions;
pub mod awaited;
pub mod constraints;
pub mod containers;
pub mod convergence;
pub mod diff;
pub mod drift;
pub mod edit;
pub mod gate;
pub mod graph;
pub mod hooks;
pub mod hydration;
pub mod lookups;
pub mod messages;
pub mod ownership;
pub mod platform;
pub mod rbac;
pub mod refusals;
pub mod removal;
pub mod repeats;
pub mod revisions;
pub mod rollout;
pub mod secrets;
pub mod servers;
pub mod unattended;
pub mod waits;
pub mod webhooks;
pub mod words;
mod world;

pub use world::World;

use crate::history::{Header, Question, Record};

/// How a step stands, for the runner.
#[derive(Debug, PartialEq)]
pub enum Progress {
    Done,
    /// What is awaited, in a few words.
    Waiting(String),
    /// Nothing will change any more, or nothing that this cluster can show.
    Stuck,
    /// The answer depends on these rights.
    Ask(Vec<Question>),
}

/// The latest state, and what only the order of records shows.
pub struct Evidence {
    pub world: World,
    pub assertions: assertions::Assertions,
    pub containers: containers::Containers,
    pub convergence: convergence::Convergence,
    pub drift: drift::Drift,
    pub edit: edit::Edits,
    pub gates: gate::Gates,
    pub hooks: hooks::Hooks,
    pub lookups: lookups::Lookups,
    pub repeats: repeats::Repeats,
    /// Whether the running step asserts something of another cluster.
    pub is_beside_assertion: bool,
}

impl Evidence {
    pub fn new(header: Header) -> Self {
        Self {
            assertions: assertions::Assertions::new(&header.steps),
            world: World::new(header),
            containers: Default::default(),
            convergence: Default::default(),
            drift: Default::default(),
            edit: Default::default(),
            gates: Default::default(),
            hooks: Default::default(),
            lookups: Default::default(),
            repeats: Default::default(),
            is_beside_assertion: false,
        }
    }

    pub fn observe(&mut self, record: &Record) {
        // These compare the record with the state before it.
        self.gates.observe(&self.world, record);
        self.drift.observe(&self.world, record);
        self.edit.observe(&self.world, record);
        self.world.apply(record);
        self.assertions.observe(&self.world, record);
        self.lookups.observe(record);
        self.hooks.observe(&self.world, record);
        self.containers.observe(&self.world, record);
        self.repeats.observe(&self.world, record);
        self.convergence.observe(&self.world, record);
    }

    /// Whether the running step asserts something of an object that this cluster has had.
    pub fn is_asserted_on(&self) -> bool {
        self.assertions.check(&self.world).is_some_and(|check| check.named_something)
    }

    /// Whether a fault is proved that keeps the cluster from ever going quiet.
    pub fn is_restless(&self) -> bool {
        self.is_cut_short() || self.containers.fallen().next().is_some()
    }

    /// Whether such a fault is one that nobody has accepted, so that holding longer could not change the verdict.
    pub fn is_cut_short(&self) -> bool {
        let world = &self.world;
        self.drift.is_fighting(world) || !ownership::rivals(world).is_empty() || self.containers.has_fatal_fall(world)
    }
}
