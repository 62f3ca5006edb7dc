//! Decides a scenario from its history alone: no clock, no cluster.
//!
//! The runner feeds records as they arrive and asks whether to stop; `syncproof report` feeds a
//! stored history. Both get the same findings, because findings are made only from records.

mod advice;
mod allowances;
mod children;
mod claim;
mod claims;
mod coverage;
mod evidence;
mod fault;
mod finding;
mod ledger;
mod outcome;
mod progress;
mod sites;
#[cfg(test)]
mod tests;
mod timeline;

pub use claim::{Claim, ClaimName, ClaimState};
pub use evidence::{
    Progress, World, awaited::holding, diff::absent_fields, diff::differences, platform::awaits_approval, platform::hindrance,
    platform::lack_of, secrets::Attendance, secrets::attendance, unattended::awaiting_operators, webhooks::may_be_injected,
    words::some_of,
};
pub use finding::{Finding, Fix};
pub use outcome::Outcome;

use crate::history::{Entry, Header, Record};
use crate::model::{Key, Pod};
use claims::{RULES, StepEnd};
use ledger::Ledger;
use sites::Sites;

pub struct Judge {
    sites: Sites,
    timeline: timeline::Timeline,
    ledger: Ledger,
}

impl Judge {
    pub fn new(header: Header) -> Self {
        Self { sites: Sites::new(header), timeline: Default::default(), ledger: Default::default() }
    }

    /// The hub's.
    pub fn world(&self) -> &World {
        &self.sites.hub.world
    }

    /// The hub goes by the empty name.
    pub fn world_of(&self, cluster: &str) -> &World {
        &self.sites.get(cluster).world
    }

    fn worlds(&self) -> Vec<&World> {
        self.sites.in_use().map(|site| &site.world).collect()
    }

    pub fn observe(&mut self, record: &Record) {
        match &record.entry {
            Entry::On { cluster, entry } => self.timeline.observe(&self.sites.get(cluster).world, record.at, entry),
            entry => self.timeline.observe(&self.sites.hub.world, record.at, entry),
        }
        self.sites.observe(record);
        match &record.entry {
            Entry::StepEnded => self.ledger.enter_step(&self.sites.in_use().map(StepEnd::of).collect::<Vec<_>>()),
            entry => self.ledger.enter(&self.sites.hub.world, entry),
        }
    }

    /// How the step stands on the cluster that is furthest from its end, and that cluster's name.
    pub fn progress(&self) -> (Progress, &str) {
        let distance = |(progress, _): &(Progress, &str)| match progress {
            Progress::Done => 0,
            Progress::Stuck => 1,
            Progress::Waiting(_) => 2,
            Progress::Ask(_) => 3,
        };
        let all = self.sites.in_use().map(|site| (progress::of(site), site.world.cluster.as_str()));
        all.max_by_key(distance).expect("the hub is always in use")
    }

    /// Whether a fault is proved that keeps a cluster from ever going quiet.
    pub fn is_restless(&self) -> bool {
        self.sites.in_use().any(|site| site.is_restless())
    }

    pub fn is_worth_syncing_again(&self) -> bool {
        self.worlds().iter().any(|world| world.is_worth_syncing_again())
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
        self.ledger.conclude(&self.worlds(), self.timeline.moments(), self.ledger.ended)
    }

    /// The outcome if the history ended here, as it is about to.
    pub fn outcome_if_ended(&self) -> Outcome {
        self.ledger.conclude(&self.worlds(), Vec::new(), true)
    }

    /// The object and field at fault in each finding that ending the step now would give. With none, no more evidence is needed.
    pub fn suspects(&self, cluster: &str) -> Vec<(Option<Key>, Vec<String>)> {
        let Some(end) = self.sites.in_use().find(|site| site.world.cluster == cluster).map(StepEnd::of) else {
            return Vec::new();
        };
        let faults = RULES.iter().flat_map(|rule| end.answer(*rule).faults);
        faults.map(|fault| (fault.objects.into_iter().next(), fault.field)).collect()
    }
}
