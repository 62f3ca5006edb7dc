//! The rules, a file each. A rule serves one claim, reads the evidence at the end of a step, and knows no other rule.

mod abandoned_claims;
mod applied;
mod assertion;
mod borrowed;
mod children;
mod clock;
mod clusters;
mod converged;
mod deadlock;
mod drift;
mod dropped_by_helm;
mod early_containers;
mod edit;
mod egress;
mod exercises;
mod forbid;
mod forbidden;
mod gate;
mod hooks;
mod hydrator;
mod images;
mod inputs;
mod keep_uid;
mod kept;
mod network_policies;
mod operators;
mod outside_source;
mod pods;
mod removal;
mod rolling_sync;
mod routes;
mod second_sync;
mod shared_resource;
mod source;
mod stand_ins;
mod standstill;
mod startable;
mod staying_up;
mod sync;
mod timeout;
mod warnings;
mod webhook;

pub use source::template_error;

use super::claim::ClaimName;
use super::evidence::waits::{Analysis, Obstacle, Stall};
use super::evidence::{Evidence, World, removal::has_ended};
use super::fault::Fault;
use crate::history::EvidenceKind;
use crate::model::Step;

pub trait Rule: Sync {
    fn claim(&self) -> ClaimName;

    /// Without one of these, the rule is not asked, and its claim is unknown.
    fn needs(&self) -> &'static [EvidenceKind];

    /// Such a rule is asked once, of the hub. Any other is asked of each cluster.
    fn is_of_the_whole_run(&self) -> bool {
        false
    }

    fn judge(&self, end: &StepEnd) -> Answer;
}

/// In the order of the report: causes come before what follows from them.
pub static RULES: &[&dyn Rule] = &[
    &forbidden::Forbidden,
    &webhook::Webhooks,
    &outside_source::OutsideSource,
    &egress::Egress,
    &images::Images,
    &gate::Gate,
    &deadlock::Deadlock,
    &standstill::Standstill,
    &source::Source,
    &pods::Pods,
    &sync::FailedSync,
    &timeout::Timeout,
    &removal::Removal,
    &converged::Converged,
    &children::Children,
    &stand_ins::StandIns,
    &borrowed::Borrowed,
    &clusters::Clusters,
    &hydrator::Hydrator,
    &rolling_sync::RollingSync,
    &applied::Applied,
    &hooks::Hooks,
    &dropped_by_helm::DroppedByHelm,
    &kept::Kept,
    &abandoned_claims::AbandonedClaims,
    &keep_uid::KeepUid,
    &startable::Startable,
    &early_containers::EarlyContainers,
    &staying_up::StayingUp,
    &network_policies::NetworkPolicies,
    &routes::Routes,
    &operators::Operators,
    &shared_resource::SharedResource,
    &drift::Drift,
    &clock::Clock,
    &second_sync::SecondSync,
    &edit::Edit,
    &assertion::Assertions,
    &exercises::Exercises,
    &forbid::Forbid,
    &inputs::Inputs,
    &warnings::Warnings,
];

const NO_AUDIT_LOG: &str = "there is no audit log, so a refusal that a retry has erased would go unseen. \
    Give --audit-log FILE, or accept that with --without-audit-log";

/// What one rule makes of one step. Faults outweigh doubts, and those all the rest. Empty means not applicable.
#[derive(Default)]
pub struct Answer {
    /// Failures of our own servers.
    pub errors: Vec<String>,
    pub faults: Vec<Fault>,
    /// What is missing for a decision, and the way out.
    pub doubts: Vec<String>,
    /// What a stand-in was trusted for.
    pub assumed: Option<String>,
    /// What the evidence shows.
    pub held: Option<String>,
    pub notes: Vec<String>,
}

impl Answer {
    fn faults(faults: impl IntoIterator<Item = Fault>) -> Self {
        Self { faults: faults.into_iter().collect(), ..Self::default() }
    }

    fn doubt(doubt: String) -> Self {
        Self { doubts: vec![doubt], ..Self::default() }
    }

    fn assumed(assumption: &str) -> Self {
        Self { assumed: Some(assumption.into()), ..Self::default() }
    }

    /// A fault that other evidence shows still stands. That there is no other cannot be shown.
    fn without_audit_log(mut self, world: &World) -> Self {
        if self.held.take().is_some() && self.faults.is_empty() {
            match world.header.waived.contains(&EvidenceKind::Audit) {
                true => {
                    self.assumed = Some("an audit log would show no refusal or write that the objects and Events do not".into())
                }
                false => self.doubts.push(NO_AUDIT_LOG.into()),
            }
        }
        self
    }

    /// `shown` holds if there is neither a fault nor a doubt.
    fn showing(self, shown: impl Into<String>) -> Self {
        Self { held: Some(shown.into()), ..self }
    }
}

/// The evidence at the end of a step.
pub struct StepEnd<'a> {
    pub evidence: &'a Evidence,
    pub world: &'a World,
    /// Whether the step reached its goal, so that the next can follow.
    pub reached: bool,
    /// Why the Applications have not converged, if they should have.
    pub stalled: Option<(Analysis<'a>, Stall)>,
}

impl<'a> StepEnd<'a> {
    pub fn of(evidence: &'a Evidence) -> Self {
        let world = &evidence.world;
        let stalled = (world.must_converge() && !evidence.convergence.is_proved(world)).then(|| {
            let analysis = Analysis::of(evidence);
            let stall = analysis.stall();
            (analysis, stall)
        });
        let reached = stalled.is_none() && (!world.is_in(&Step::Delete) || has_ended(world));
        Self { evidence, world, reached, stalled }
    }

    pub fn is_converged(&self) -> bool {
        self.reached && self.world.must_converge()
    }

    pub fn stall(&self) -> Option<&Stall> {
        self.stalled.as_ref().map(|(_, stall)| stall)
    }

    fn obstacles(&self) -> impl Iterator<Item = &Obstacle> {
        self.stall().into_iter().flat_map(|stall| &stall.obstacles)
    }

    /// Asks one rule, if its evidence is there.
    pub fn answer(&self, rule: &dyn Rule) -> Answer {
        let world = self.world;
        let is_lacking = |kind: &&EvidenceKind| !world.has(**kind) || self.is_converged() && !world.has_records_of(**kind);
        let has_no_log = world.header.is_borrowed && !world.has(EvidenceKind::Audit) && !world.is_spoke();
        match rule.needs().iter().filter(|kind| !has_no_log || **kind != EvidenceKind::Audit).find(is_lacking) {
            _ if world.is_spoke() && rule.is_of_the_whole_run() => Answer::default(),
            None if has_no_log && rule.needs().contains(&EvidenceKind::Audit) => {
                hydrator::set_aside(world, rule.judge(self)).without_audit_log(world)
            }
            Some(kind) if !world.is_format_1() => Answer::doubt(format!("the history has no {}", kind.words())),
            Some(kind) if !world.has(*kind) => Answer::default(),
            _ => hydrator::set_aside(world, rule.judge(self)),
        }
    }
}
