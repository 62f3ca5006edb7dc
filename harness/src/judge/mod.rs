//! Decides a scenario from its history alone: no clock, no cluster.
//!
//! The runner feeds records as they arrive and asks whether to stop; `syncproof report` feeds a
//! stored history. Both get the same findings, because findings are made only from records.

mod advice;
mod allowances;
mod claim;
mod claims;
mod coverage;
mod evidence;
mod fault;
mod finding;
mod ledger;
mod outcome;
mod progress;
#[cfg(test)]
mod tests;
mod timeline;

pub use claim::{Claim, ClaimName, ClaimState};
pub use evidence::{
    Progress, World, awaited::holding, diff::absent_fields, diff::differences, unattended::awaiting_operators,
    webhooks::may_be_injected,
};
pub use finding::{Finding, Fix};
pub use outcome::Outcome;

use crate::history::{Entry, Header, Record};
use crate::model::{Key, Pod};
use claims::{RULES, StepEnd};
use evidence::Evidence;
use ledger::Ledger;

pub struct Judge {
    evidence: Evidence,
    timeline: timeline::Timeline,
    ledger: Ledger,
}

impl Judge {
    pub fn new(header: Header) -> Self {
        Self { evidence: Evidence::new(header), timeline: Default::default(), ledger: Default::default() }
    }

    pub fn world(&self) -> &World {
        &self.evidence.world
    }

    pub fn observe(&mut self, record: &Record) {
        self.timeline.observe(&self.evidence.world, record);
        self.evidence.observe(record);
        match &record.entry {
            Entry::StepEnded => self.ledger.enter_step(&StepEnd::of(&self.evidence)),
            entry => self.ledger.enter(&self.evidence.world, entry),
        }
    }

    pub fn progress(&self) -> Progress {
        progress::of(&self.evidence)
    }

    /// Whether a fault is proved that keeps the cluster from ever going quiet.
    pub fn is_restless(&self) -> bool {
        self.evidence.is_restless()
    }

    /// Each pod that has a failing or unready container, with that container's name. Their logs would explain a failure.
    pub fn troubled_pods(&self) -> Vec<(Key, String)> {
        let world = self.world();
        let trouble = |pod: Pod| {
            let unready = || pod.containers().find(|container| container.is_running() && !container.is_ready());
            Some((pod.0.key(), pod.containers().find(|container| container.has_failed()).or_else(unready)?.name().into()))
        };
        let pods = world.objects.of_kind("", "Pod").filter(|pod| world.runs_containers() && !world.is_infrastructure(pod));
        pods.map(Pod).filter_map(trouble).collect()
    }

    /// Whether the scenario can go on after the step that has just ended.
    pub fn may_continue(&self) -> bool {
        self.ledger.may_continue()
    }

    pub fn outcome(&self) -> Outcome {
        self.ledger.conclude(self.world(), self.timeline.moments(), self.ledger.ended)
    }

    /// The outcome if the history ended here, as it is about to.
    pub fn outcome_if_ended(&self) -> Outcome {
        self.ledger.conclude(self.world(), Vec::new(), true)
    }

    /// The object and field at fault in each finding that ending the step now would give. With none, no more evidence is needed.
    pub fn suspects(&self) -> Vec<(Option<Key>, Vec<String>)> {
        let end = StepEnd::of(&self.evidence);
        let faults = RULES.iter().flat_map(|rule| end.answer(*rule).faults);
        faults.map(|fault| (fault.objects.into_iter().next(), fault.field)).collect()
    }
}
