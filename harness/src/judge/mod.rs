//! Decides a scenario from its history alone: no clock, no cluster. One file per rule.
//!
//! The runner feeds records as they arrive and asks whether to stop; `syncproof report` feeds a
//! stored history. Both get the same findings, because findings are made only from records.

mod advice;
mod assertion;
mod cause;
mod convergence;
mod coverage;
mod deadlock;
mod delete;
mod diff;
mod drift;
mod edit;
mod egress;
mod evidence;
mod finding;
mod forbidden;
mod gate;
mod graph;
mod images;
mod ledger;
mod outcome;
mod rbac;
mod render_error;
mod shared_resource;
mod sync_failed;
#[cfg(test)]
mod tests;
mod timeline;
mod timeout;
mod unhealthy;
mod upgrade;
mod waits;
mod webhook;
mod world;

pub use finding::{Finding, Fix};
pub use images::may_run;
pub use outcome::Outcome;
pub use timeline::Moment;
pub use world::World;

use crate::history::{Entry, Header, Question, Record};
use crate::model::{Key, Step};
use ledger::Ledger;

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

/// What one step came to.
#[derive(Default)]
struct Ruling {
    /// Whether the step reached its goal, so that the next can follow.
    reached: bool,
    findings: Vec<Finding>,
    /// Why this cluster cannot tell.
    undecided: Vec<String>,
    /// Faults of the machine, such as a registry out of reach.
    errors: Vec<String>,
    notes: Vec<String>,
}

pub struct Judge {
    pub world: World,
    gate: gate::Monitor,
    drift: drift::Monitor,
    edit: edit::Monitor,
    assertions: assertion::Monitor,
    convergence: convergence::Monitor,
    lookups: evidence::lookups::Lookups,
    timeline: timeline::Timeline,
    ledger: Ledger,
}

impl Judge {
    pub fn new(header: Header) -> Self {
        Self {
            assertions: assertion::Monitor::new(&header.steps),
            world: World::new(header),
            gate: Default::default(),
            drift: Default::default(),
            edit: Default::default(),
            convergence: Default::default(),
            lookups: Default::default(),
            timeline: Default::default(),
            ledger: Default::default(),
        }
    }

    pub fn observe(&mut self, record: &Record) {
        // These compare the record with the state before it.
        self.gate.observe(&self.world, record);
        self.drift.observe(&self.world, record);
        self.edit.observe(&self.world, record);
        self.assertions.observe(record);
        self.lookups.observe(record);
        self.timeline.observe(&self.world, record);
        self.world.apply(record);
        self.convergence.observe(&self.world, record);
        match &record.entry {
            Entry::StepEnded => self.ledger.enter_step(&self.world, self.rule()),
            entry => self.ledger.enter(&self.world, entry),
        }
    }

    pub fn progress(&self) -> Progress {
        let world = &self.world;
        match world.current_step() {
            Some(Step::Delete) => delete::progress(world),
            Some(Step::Edit(edit)) => self.edit.progress(world, edit),
            Some(Step::Assert(assertion)) => self.assertions.progress(world, assertion),
            Some(Step::Terminate) if world.apps().any(|app| app.phase() == "Terminating") => {
                Progress::Waiting("syncs to end".into())
            }
            Some(step) if step.converges() => match (self.drift.pending(world), convergence::is_converged(world)) {
                (Some(awaited), true) => Progress::Waiting(awaited),
                (None, true) => Progress::Done,
                (_, false) => waits::Analysis::of(world, &self.drift).progress(),
            },
            _ => Progress::Done,
        }
    }

    /// Whether drift or a shared resource is proved. Such a cluster never goes quiet.
    pub fn is_fighting(&self) -> bool {
        self.drift.is_fighting(&self.world) || !shared_resource::rivals(&self.world).is_empty()
    }

    /// Pods whose logs would explain a failure.
    pub fn troubled_pods(&self) -> Vec<(Key, String)> {
        unhealthy::troubled_containers(&self.world)
    }

    /// Whether the scenario can go on after the step that has just ended.
    pub fn may_continue(&self) -> bool {
        self.ledger.may_continue()
    }

    pub fn outcome(&self) -> Outcome {
        self.ledger.conclude(&self.world, self.timeline.moments(), self.ledger.ended)
    }

    /// The outcome if the history ended here, as it is about to.
    pub fn outcome_if_ended(&self) -> Outcome {
        self.ledger.conclude(&self.world, Vec::new(), true)
    }

    /// Whether ending the step now would give findings, and so whether more evidence is worth collecting.
    pub fn has_findings(&self) -> bool {
        !self.rule().findings.is_empty()
    }

    fn rule(&self) -> Ruling {
        let world = &self.world;
        let mut ruling = match world.current_step() {
            Some(Step::Delete) => delete::rule(world),
            Some(Step::Edit(edit)) => self.edit.rule(world, edit),
            Some(Step::Assert(assertion)) => self.assertions.rule(world, assertion),
            Some(step) if step.converges() => self.rule_on_convergence(step),
            _ => Ruling { reached: true, ..Ruling::default() },
        };
        // These count at any moment, even when a retry has cured them. They come first: they are causes.
        let mut findings = forbidden::findings(world);
        findings.extend(webhook::findings(world));
        findings.extend(egress::findings(world, &self.lookups.outside(world)));
        findings.extend(images::findings(world));
        findings.extend(self.gate.findings(world));
        findings.append(&mut ruling.findings);
        findings.extend(sync_failed::forbidden_patterns(world));
        Ruling { findings, ..ruling }
    }

    fn rule_on_convergence(&self, step: &Step) -> Ruling {
        let world = &self.world;
        let mut ruling = Ruling { reached: self.convergence.is_proved(world), ..Ruling::default() };
        if ruling.reached {
            ruling.notes = sync_failed::cured(world);
            upgrade::rule(world, step, &mut ruling);
        } else {
            waits::Analysis::of(world, &self.drift).explain(&mut ruling);
        }
        ruling.findings.extend(shared_resource::findings(world));
        if *step == Step::Settle || !ruling.reached {
            ruling.findings.extend(self.drift.findings(world));
        }
        ruling
    }
}
