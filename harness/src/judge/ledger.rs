//! Adds up the rules' answers, step by step, into the state of each claim.

use std::collections::{BTreeMap, BTreeSet};

use super::allowances::Allowances;
use super::claim::{self, Claim, ClaimName, ClaimState};
use super::claims::{self, Answer, RULES, StepEnd};
use super::evidence::{World, messages::tells_of_a_deadline, words::some_of};
use super::fault::{Diagnosis, Fault};
use super::outcome::{Outcome, Seconds, surprises};
use super::{
    advice, coverage::idle_cron_jobs, coverage::not_covered, coverage::stand_ins, finding::Finding, finding::on_its_cluster,
    timeline::Moment,
};
use crate::history::{Entry, EvidenceKind};
use crate::model::{Code, Step, Verdict};

#[derive(Default)]
pub struct Ledger {
    findings: Vec<(ClaimName, Finding)>,
    doubts: Vec<(ClaimName, String)>,
    allowed: Vec<(ClaimName, String)>,
    assumed: Vec<(ClaimName, String)>,
    /// What each rule last showed, by its claim, its place among the rules, and the cluster.
    held: BTreeMap<(ClaimName, usize, String), String>,
    errors: Vec<String>,
    /// Sources that this machine could not get. They are errors, unless something else has failed.
    unreachable: Vec<String>,
    notes: Vec<String>,
    not_covered: BTreeSet<String>,
    allowances: Allowances,
    steps_done: usize,
    /// The step that did not reach its goal, and so ended the scenario.
    halted_in: Option<&'static str>,
    pub ended: bool,
    advice_passed: Option<bool>,
    first_step: Option<u64>,
    last_step: u64,
}

/// Why faults of a step may not count.
#[derive(Clone, Copy, PartialEq)]
enum Excuse {
    /// The version being upgraded from is not under test.
    OldVersion,
    /// `terminate` follows, so the step may stall.
    Stall,
}

impl Excuse {
    fn of(world: &World, is_reached: bool) -> Option<Self> {
        let later = world.header.steps.get(world.step.index + 1..).unwrap_or_default();
        let may_stall = later.first() == Some(&Step::Terminate) && (!is_reached || world.is_format_1());
        if later.contains(&Step::Upgrade) { Some(Self::OldVersion) } else { may_stall.then_some(Self::Stall) }
    }

    fn covers(self, world: &World, fault: &Fault) -> bool {
        use Code::{Deadlock, DeleteStuck, ImmutableField, PodRefused, RenderError, SyncFailed, Timeout, Unhealthy};
        world.is_format_1()
            || match self {
                Self::OldVersion => !matches!(
                    fault.diagnosis,
                    Diagnosis::Mismatch | Diagnosis::Exercise { .. } | Diagnosis::EditUndone { .. } | Diagnosis::EditNotHealed
                ),
                Self::Stall => [Deadlock, Timeout, SyncFailed, ImmutableField, RenderError, Unhealthy, PodRefused, DeleteStuck]
                    .contains(&fault.code),
            }
    }

    fn covers_doubts_about(self, world: &World, claim: ClaimName) -> bool {
        world.is_format_1() || claim == ClaimName::Converged || self == Self::OldVersion && claim != ClaimName::Asserted
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

/// Why the fault may be that of our own servers.
fn why_not_to_blame(world: &World, fault: &Fault) -> Option<String> {
    let (servers, step) = (&world.servers, world.current_step().map_or("", Step::name));
    let starved = || servers.starvation().map(|share| format!("this machine was short of CPU for {share}% of the time"));
    if !world.trusts_silence() {
        None
    } else if servers.canary.is_none() {
        Some(format!("`{step}` has findings, and the history has no {}", EvidenceKind::Canaries.words()))
    } else {
        let has_run_out = fault.is_lateness && world.now >= world.step.started + world.step.bound;
        let delay = servers.delay().filter(|_| has_run_out || tells_of_a_deadline(&fault.message));
        let excuse = delay.or_else(|| starved().filter(|_| has_run_out))?;
        Some(format!("`{step}` ran out of time, but {excuse}. Run fewer --jobs, or with a longer --timeout"))
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

impl Ledger {
    pub fn may_continue(&self) -> bool {
        self.halted_in.is_none()
    }

    pub fn enter(&mut self, world: &World, entry: &Entry) {
        match entry {
            Entry::StepStarted(_) => self.first_step = self.first_step.or(Some(world.now)),
            Entry::StepSkipped(index) if world.header.implied_resync == Some(*index) => self.steps_done = index + 1,
            Entry::RenderFailed(words) => {
                self.halted_in = Some("install");
                self.admit(world, "install", ClaimName::Converged, claims::template_error(world, words));
            }
            Entry::Note(note) => push_new(&mut self.notes, [note.clone()]),
            Entry::Undecided(reason) => push_new(&mut self.doubts, [(ClaimName::InputsUsed, reason.clone())]),
            Entry::Unobserved(reason) => push_new(&mut self.doubts, [(ClaimName::Applied, reason.clone())]),
            Entry::SetAside { why, is_unreachable, .. } => {
                self.unreachable.extend(is_unreachable.then(|| why.clone()));
                push_new(&mut self.doubts, [(ClaimName::Converged, why.clone())]);
            }
            // The first few say enough.
            Entry::Gap(_) if self.errors.len() >= 5 => {}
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

    /// `ends` has the hub first, and then the spokes.
    pub fn enter_step(&mut self, ends: &[StepEnd]) {
        let (world, is_reached) = (ends[0].world, ends.iter().all(|end| end.reached));
        let stalls = || ends.iter().filter_map(StepEnd::stall);
        let (name, excuse) = (world.current_step().map_or("", Step::name), Excuse::of(world, is_reached));
        (self.steps_done, self.last_step) = (world.step.index + 1, world.now);
        self.errors.extend(stalls().flat_map(|stall| stall.broken.clone()));
        for why in stalls().flat_map(|stall| &stall.unreachable) {
            self.unreachable.push(why.clone());
            push_new(&mut self.doubts, [(ClaimName::Converged, why.clone())]);
        }
        for end in ends {
            self.not_covered.extend(not_covered(end.world).into_iter().map(|gap| on_its_cluster(end.world, gap)));
        }
        let is_terminated = world.header.steps.get(self.steps_done) == Some(&Step::Terminate);
        self.halted_in = (!is_reached && !is_terminated).then_some(name);
        let (mut excused, mut is_explained) = (Vec::new(), !self.unreachable.is_empty());
        for (end, (index, rule)) in ends.iter().flat_map(|end| std::iter::repeat(end).zip(RULES.iter().enumerate())) {
            let (world, placed) = (end.world, |text| on_its_cluster(end.world, text));
            let (claim, Answer { errors, faults, doubts, assumed, held, notes }) = (rule.claim(), end.answer(*rule));
            let doubts: Vec<_> = doubts.into_iter().map(placed).collect();
            is_explained |= !faults.is_empty() || !doubts.is_empty();
            push_new(
                &mut self.errors,
                errors.into_iter().chain(faults.iter().filter_map(|fault| why_not_to_blame(world, fault))),
            );
            push_new(&mut self.notes, notes.into_iter().map(placed));
            push_new(&mut self.assumed, assumed.map(|assumption| (claim, placed(assumption))));
            self.held.extend(held.map(|shown| ((claim, index, world.cluster.clone()), placed(shown))));
            for fault in faults {
                if excuse.is_some_and(|excuse| excuse.covers(world, &fault)) {
                    let whose = if is_terminated { "before `terminate`" } else { "in the version being upgraded from" };
                    excused.push(format!("{}: {}", fault.code, first_line(&fault.message)));
                    push_new(&mut self.notes, excused.last().map(|found| format!("{whose}, {found}")));
                } else {
                    self.admit(world, name, claim, fault);
                }
            }
            match excuse.is_some_and(|excuse| excuse.covers_doubts_about(world, claim)) {
                true => excused.extend(doubts),
                false => push_new(&mut self.doubts, doubts.into_iter().map(|doubt| (claim, doubt))),
            }
        }
        if self.halted_in.is_some() && excuse.is_some() {
            let why = excused.join("; ");
            let doubt =
                format!("the version being upgraded from did not get through `{name}`, so the upgrade was not tried ({why})");
            self.doubts.push((ClaimName::Converged, doubt));
        } else if self.halted_in.is_some() {
            self.not_covered.insert(format!("the rest of `{name}`, which did not reach its goal"));
            if !is_explained && self.errors.is_empty() {
                self.errors.push(format!("`{name}` did not reach its goal, and the history does not show why"));
            }
        }
    }

    fn admit(&mut self, world: &World, step: &str, claim: ClaimName, fault: Fault) {
        let remedy = advice::remedy(world, &fault.diagnosis);
        let amendments = advice::amendments(world, &remedy.1);
        let finding = Finding { amendments, ..Finding::new(world, step, fault, remedy) };
        let is_repeat = |(_, known): &(_, Finding)| known.code == finding.code && known.headline() == finding.headline();
        match self.allowances.excusing(&world.header.allow, &finding) {
            Some(allowance) => {
                let note = format!("{} ({}): {}", finding.code, allowance.reason, finding.headline());
                push_new(&mut self.notes, [note.clone()]);
                push_new(&mut self.allowed, [(claim, note)]);
            }
            None if self.findings.iter().any(is_repeat) => {}
            None => self.findings.push((claim, finding)),
        }
    }

    /// `skipped` are the steps that were not reached.
    fn claim(&self, world: &World, name: ClaimName, skipped: &[&Step]) -> Claim {
        let about = |list: &[(ClaimName, String)]| -> Vec<String> {
            list.iter().filter(|(claim, _)| *claim == name).map(|(_, text)| first_line(text).into()).collect()
        };
        let found = self
            .findings
            .iter()
            .filter(|(claim, _)| *claim == name)
            .map(|(_, finding)| format!("{}: {}", finding.code, finding.headline()));
        let held = self.held.iter().filter(|((claim, ..), _)| *claim == name).map(|(_, shown)| shown.clone());
        let by_state = [
            (ClaimState::Violated, found.collect()),
            (ClaimState::Unknown, about(&self.doubts)),
            self.cut_short(world, name, skipped).map_or((ClaimState::Unknown, Vec::new()), |(state, why)| (state, vec![why])),
            (ClaimState::Allowed, about(&self.allowed)),
            (ClaimState::Assumed, about(&self.assumed)),
            (ClaimState::Held, held.collect()),
        ];
        let Some((state, mut reasons)) = by_state.into_iter().find(|(_, reasons)| !reasons.is_empty()) else {
            let is_new = matches!(name, ClaimName::InputsUsed | ClaimName::Applied | ClaimName::Kept | ClaimName::Running);
            let lacks_evidence = is_new && !world.has(EvidenceKind::Barriers);
            let reason = if lacks_evidence {
                "a history of format 1 has no evidence for it"
            } else {
                "nothing in the scenario calls for it"
            };
            return Claim { name, state: ClaimState::NotApplicable, reason: reason.into() };
        };
        if let Some(more) = reasons.len().checked_sub(4).filter(|more| *more > 0) {
            reasons.splice(3.., [format!("and {} more", more + 1)]);
        }
        Claim { name, state, reason: reasons.join("; ") }
    }

    /// What a scenario that ended early means for a claim that has no finding and no doubt of its own.
    fn cut_short(&self, world: &World, name: ClaimName, skipped: &[&Step]) -> Option<(ClaimState, String)> {
        let stop = match (self.halted_in, skipped.first()) {
            _ if world.is_format_1() => return None,
            (Some(step), _) => format!("`{step}` did not reach its goal"),
            (None, step) => format!("the scenario ended before `{}`", step?.name()),
        };
        let would_be_judged = match name {
            ClaimName::Converged if self.doubts.is_empty() => return Some((ClaimState::Violated, stop)),
            ClaimName::Converged => true,
            ClaimName::Applied | ClaimName::Running => self.halted_in != Some("delete"),
            ClaimName::Stable => {
                self.halted_in != Some("delete")
                    && world.header.steps.iter().any(|step| matches!(step, Step::Settle | Step::Resync))
            }
            ClaimName::Asserted => {
                skipped.iter().any(|step| matches!(step, Step::Assert(_) | Step::Edit(_) | Step::Run(_) | Step::HelmTest))
            }
            _ => self.steps_done == 0 && matches!(name, ClaimName::InputsUsed | ClaimName::Kept | ClaimName::Permitted),
        };
        would_be_judged.then_some((ClaimState::Unknown, stop))
    }

    pub fn conclude(&self, worlds: &[&World], timeline: Vec<Moment>, ended: bool) -> Outcome {
        let (world, header) = (worlds[0], &worlds[0].header);
        let unrun = worlds.iter().filter_map(|world| Some(on_its_cluster(world, idle_cron_jobs(world)?)));
        let is_complete = self.steps_done >= header.steps.len();
        let skipped =
            header.steps.iter().enumerate().skip(self.steps_done).filter(|(index, _)| header.implied_resync != Some(*index));
        let skipped: Vec<_> = skipped.map(|(_, step)| step).collect();
        let mut errors = self.errors.clone();
        errors.extend(self.unreachable.iter().filter(|_| self.findings.is_empty()).cloned());
        if errors.is_empty() && (!ended || !is_complete && self.may_continue() && self.doubts.is_empty()) {
            errors.push("the history ends before the scenario does".into());
        }
        let (claims, verdict, findings, mut reasons): (Vec<_>, _, Vec<_>, Vec<_>) = if errors.is_empty() {
            let claims = ClaimName::ALL.map(|name| self.claim(world, name, &skipped));
            let findings = self.findings.iter().map(|(_, finding)| finding.clone()).collect();
            (claims.to_vec(), claim::verdict(&claims), findings, self.doubts.iter().map(|(_, doubt)| doubt.clone()).collect())
        } else {
            // When the harness has failed, what looks like a chart's fault may be the result of that.
            let unknown = |name| Claim { name, state: ClaimState::Unknown, reason: "the harness failed".into() };
            (ClaimName::ALL.map(unknown).to_vec(), Verdict::Error, Vec::new(), errors)
        };
        let mut seen = BTreeSet::new();
        reasons.retain(|reason| seen.insert(reason.clone()));
        let idle = self.allowances.idle(&header.allow).map(|allowance| format!("the allowance {allowance} matched nothing"));
        let unreached = (!skipped.is_empty())
            .then(|| format!("the steps that were not reached: {}", some_of(skipped.iter().map(|step| step.name()))));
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
            notes: self.notes.iter().cloned().chain(idle).collect(),
            converged: is_complete && self.may_continue() && world.set_aside.is_empty(),
            left_out: world.header.left_out.clone(),
            not_covered: self.not_covered.iter().cloned().chain(unrun).chain(unreached).collect(),
            stand_ins: worlds.iter().flat_map(|world| stand_ins(world)).collect(),
            clusters: world.fleet.spokes.clone(),
            advice_passed: self.advice_passed,
            mode: header.mode.clone(),
            argocd: header.argocd.clone(),
            kubernetes: header.kubernetes.clone(),
            rerun: header.rerun.clone(),
            folder: String::new(),
            patch: Vec::new(),
            claims,
            verdict,
            findings,
            reasons,
            timeline,
        };
        outcome.surprises = surprises(&header.expect, &outcome);
        // What stopped it is all allowed. That is no pass, and no news either.
        let is_excused =
            outcome.verdict == Verdict::Fail && outcome.findings.is_empty() && header.expect.verdict() == Verdict::Pass;
        outcome.as_expected = (outcome.verdict == header.expect.verdict() || is_excused) && outcome.surprises.is_empty();
        outcome
    }
}
