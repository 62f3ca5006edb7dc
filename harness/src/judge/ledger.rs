//! Adds up the steps into a verdict.

use std::collections::BTreeSet;

use super::coverage::not_covered;
use super::finding::some_of;
use super::outcome::{Outcome, Seconds, surprises};
use super::{Finding, Moment, Ruling, render_error};
use crate::history::Entry;
use crate::judge::World;
use crate::model::{Allowance, Step, Verdict, id_matches};

#[derive(Default)]
pub struct Ledger {
    findings: Vec<Finding>,
    undecided: Vec<String>,
    errors: Vec<String>,
    notes: Vec<String>,
    not_covered: BTreeSet<String>,
    used_allowances: BTreeSet<usize>,
    steps_done: usize,
    halted: bool,
    pub ended: bool,
    advice_passed: Option<bool>,
    first_step: Option<u64>,
    last_step: u64,
}

fn allows(allowance: &Allowance, finding: &Finding, cause: Option<&String>) -> bool {
    let object_fits = allowance.object.as_ref().is_none_or(|pattern| cause.is_some_and(|id| id_matches(id, pattern)));
    let message_fits = allowance
        .message
        .as_ref()
        .is_none_or(|pattern| regex::Regex::new(pattern).is_ok_and(|regex| regex.is_match(&finding.message)));
    allowance.code == finding.code && object_fits && message_fits
}

fn push_new(list: &mut Vec<String>, items: impl IntoIterator<Item = String>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

impl Ledger {
    pub fn may_continue(&self) -> bool {
        !self.halted
    }

    pub fn enter(&mut self, world: &World, entry: &Entry) {
        match entry {
            Entry::StepStarted(_) => self.first_step = self.first_step.or(Some(world.now)),
            Entry::RenderFailed(words) => {
                self.halted = true;
                self.admit(world, "install", render_error::before_install(world, words));
            }
            Entry::Note(note) => push_new(&mut self.notes, [note.clone()]),
            Entry::Undecided(reason) => self.undecided.push(reason.clone()),
            Entry::Gap(cause) => self.errors.push(format!("the history has a gap: {cause}")),
            Entry::Failure(cause) if self.errors.iter().any(|gap| gap.ends_with(cause)) => {}
            Entry::Failure(cause) => self.errors.push(cause.clone()),
            Entry::AdviceTried { passed, detail } => {
                self.advice_passed = Some(*passed);
                self.notes.push(detail.clone());
            }
            Entry::End => self.ended = true,
            _ => {}
        }
    }

    pub fn enter_step(&mut self, world: &World, ruling: Ruling) {
        let (steps, index) = (&world.header.steps, world.step.index);
        let name = world.current_step().map_or("", Step::name);
        let later = steps.get(index + 1..).unwrap_or_default();
        (self.steps_done, self.last_step) = (index + 1, world.now);
        self.errors.extend(ruling.errors);
        push_new(&mut self.notes, ruling.notes);
        self.not_covered.extend(not_covered(world));
        let may_be_stuck = later.first() == Some(&Step::Terminate);
        self.halted = !ruling.reached && !may_be_stuck;
        if later.contains(&Step::Upgrade) || may_be_stuck {
            let found: Vec<_> =
                ruling.findings.iter().map(|finding| format!("{}: {}", finding.code, finding.headline())).collect();
            if self.halted {
                let why = found.iter().chain(&ruling.undecided).cloned().collect::<Vec<_>>().join("; ");
                self.undecided.push(format!(
                    "the version being upgraded from did not get through `{name}`, so the upgrade was not tried ({why})"
                ));
            }
            let whose = if may_be_stuck { "before `terminate`" } else { "in the version being upgraded from" };
            return push_new(&mut self.notes, found.iter().map(|finding| format!("{whose}, {finding}")));
        }
        if self.halted && ruling.findings.is_empty() && ruling.undecided.is_empty() && self.errors.is_empty() {
            self.errors.push(format!("`{name}` did not reach its goal, and the history does not show why"));
        }
        self.not_covered.extend(self.halted.then(|| format!("the rest of `{name}`, which did not reach its goal")));
        push_new(&mut self.undecided, ruling.undecided);
        ruling.findings.into_iter().for_each(|finding| self.admit(world, name, finding));
    }

    fn admit(&mut self, world: &World, step: &str, finding: Finding) {
        let covering = |cause| {
            world.header.allow.iter().enumerate().filter(|(_, allowance)| allows(allowance, &finding, cause)).collect::<Vec<_>>()
        };
        let by_cause: Vec<_> = finding.causes().map(covering).collect();
        self.used_allowances.extend(by_cause.iter().flatten().map(|(index, _)| index));
        // An accepted cause must not hide a new one beside it.
        let allowed = by_cause[0].first().filter(|_| by_cause.iter().all(|allowances| !allowances.is_empty()));
        let is_repeat = |known: &Finding| known.code == finding.code && known.headline() == finding.headline();
        match allowed {
            Some((_, allowance)) => {
                push_new(&mut self.notes, [format!("{} ({}): {}", finding.code, allowance.reason, finding.headline())])
            }
            None if self.findings.iter().any(is_repeat) => {}
            None => self.findings.push(Finding { step: step.into(), ..finding }),
        }
    }

    pub fn conclude(&self, world: &World, timeline: Vec<Moment>, ended: bool) -> Outcome {
        let header = &world.header;
        let mut errors = self.errors.clone();
        let skipped = header.steps.get(self.steps_done..).unwrap_or_default();
        if errors.is_empty() && (!ended || !skipped.is_empty() && !self.halted && self.undecided.is_empty()) {
            errors.push("the history ends before the scenario does".into());
        }
        // When the harness has failed, what looks like a chart's fault may be the result of that.
        let (verdict, findings, reasons) = if !errors.is_empty() {
            (Verdict::Error, Vec::new(), errors)
        } else if !self.findings.is_empty() {
            (Verdict::Fail, self.findings.clone(), self.undecided.clone())
        } else if !self.undecided.is_empty() {
            (Verdict::Inconclusive, Vec::new(), self.undecided.clone())
        } else {
            (Verdict::Pass, Vec::new(), Vec::new())
        };
        let unused = header.allow.iter().enumerate().filter(|(index, _)| !self.used_allowances.contains(index));
        let notes =
            self.notes.iter().cloned().chain(unused.map(|(_, allowance)| format!("the allowance {allowance} matched nothing")));
        let skipped = (!skipped.is_empty())
            .then(|| format!("the steps that were not reached: {}", some_of(skipped.iter().map(Step::name))));
        let seconds = |milliseconds: u64| milliseconds as f64 / 1000.0;
        let begun = self.first_step.unwrap_or(world.now);
        let mut outcome = Outcome {
            name: header.name.clone(),
            provider: header.provider,
            as_expected: false,
            seconds: Seconds {
                provision: seconds(begun),
                converge: seconds(self.last_step.saturating_sub(begun)),
                total: seconds(world.now),
            },
            surprises: Vec::new(),
            notes: notes.collect(),
            converged: skipped.is_none() && !self.halted,
            not_covered: self.not_covered.iter().cloned().chain(skipped).collect(),
            advice_passed: self.advice_passed,
            mode: header.mode.clone(),
            argocd: header.argocd.clone(),
            kubernetes: header.kubernetes.clone(),
            rerun: header.rerun.clone(),
            folder: String::new(),
            verdict,
            findings,
            reasons,
            timeline,
        };
        outcome.surprises = surprises(&header.expect, &outcome);
        outcome.as_expected = outcome.verdict == header.expect.verdict() && outcome.surprises.is_empty();
        outcome
    }
}
