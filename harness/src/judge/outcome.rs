//! Adds up the steps into a verdict.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finding::some_of;
use super::{Finding, Moment, Ruling, render_error};
use crate::argocd::position;
use crate::cluster::is_stub;
use crate::history::{Entry, World};
use crate::object::{ADMISSION, Json, Object, id_matches};
use crate::scenario::{Allowance, Expect, Provider, Step, Verdict};
use crate::workload;

/// One scenario's result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub name: String,
    pub provider: Provider,
    pub verdict: Verdict,
    /// Whether the verdict and the codes are the ones that the suite expects.
    pub as_expected: bool,
    pub seconds: Seconds,
    pub findings: Vec<Finding>,
    /// Why the verdict is `inconclusive` or `error`, or what a `fail` left undecided.
    pub reasons: Vec<String>,
    /// How the result differs from what the suite expects.
    pub surprises: Vec<String>,
    pub notes: Vec<String>,
    /// What this scenario says nothing about.
    pub not_covered: Vec<String>,
    /// Whether every step reached its goal.
    pub converged: bool,
    /// Whether the advice passed on a fresh cluster, if it was tried.
    pub advice_passed: Option<bool>,
    pub mode: String,
    pub argocd: String,
    pub kubernetes: String,
    /// A command that runs this scenario again.
    pub rerun: String,
    /// The scenario's folder, relative to the report.
    #[serde(default)]
    pub folder: String,
    pub timeline: Vec<Moment>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Seconds {
    /// Until the first step began.
    pub provision: f64,
    /// In the steps.
    pub converge: f64,
    pub total: f64,
}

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
        let (verdict, findings, reasons) = match () {
            () if !errors.is_empty() => (Verdict::Error, Vec::new(), errors),
            () if !self.findings.is_empty() => (Verdict::Fail, self.findings.clone(), self.undecided.clone()),
            () if !self.undecided.is_empty() => (Verdict::Inconclusive, Vec::new(), self.undecided.clone()),
            () => (Verdict::Pass, Vec::new(), Vec::new()),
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

fn surprises(expect: &Expect, outcome: &Outcome) -> Vec<String> {
    let mut found = Vec::new();
    let (wanted, got): (BTreeSet<_>, BTreeSet<_>) =
        (expect.findings.iter().copied().collect(), outcome.findings.iter().map(|f| f.code).collect());
    if expect.verdict() != Verdict::Pass && (expect.verdict() != outcome.verdict || wanted != got) {
        found.push(format!("expected {} [{}], got {} [{}]", expect.verdict(), some_of(wanted), outcome.verdict, some_of(got)));
    }
    if expect.converges.is_some_and(|converges| converges != outcome.converged) {
        found.push(format!("expected it {}to converge", if outcome.converged { "not " } else { "" }));
    }
    if expect.advice_passes.is_some() && expect.advice_passes != outcome.advice_passed {
        found.push(format!("expected the advice to {}", if expect.advice_passes == Some(true) { "pass" } else { "fail" }));
    }
    let said = outcome
        .findings
        .iter()
        .flat_map(|finding| [&finding.message, &finding.advice])
        .chain(&outcome.reasons)
        .chain(&outcome.notes);
    let said = said.cloned().collect::<Vec<_>>().join("\n");
    found.extend(
        expect.mentions.iter().filter(|text| !said.contains(*text)).map(|text| format!("expected a mention of `{text}`")),
    );
    found
}

fn not_covered(world: &World) -> Vec<String> {
    let header = &world.header;
    let manifests = || world.manifests().map(|(_, object)| object);
    let mut gaps = Vec::new();
    let mut add =
        |what: &str, names: BTreeSet<String>| gaps.extend((!names.is_empty()).then(|| format!("{what}: {}", some_of(names))));
    let names = |test: &dyn Fn(&Object) -> bool| {
        manifests().filter(|object| test(object)).map(|object| object.key().to_string()).collect()
    };
    let is_test = |object: &Object| {
        position(object).is_none() && object.annotation("helm.sh/hook").is_some_and(|hook| hook.contains("test"))
    };
    add("Helm test hooks, which Argo CD ignores", names(&is_test));
    add("autoscaling on metrics, which this cluster lacks", names(&|object| object.kind() == "HorizontalPodAutoscaler"));
    add(
        "children that were stubbed",
        world.apps().map(|app| app.0.key()).filter(|key| world.is_stubbed(key)).map(|key| key.name).collect(),
    );
    if header.simulated {
        add("webhooks, which were not called", names(&|object| object.key().group == ADMISSION && object.has("/webhooks")));
    }
    if header.openshift_stubs {
        add("objects of stubbed APIs", names(&|object| is_stub(&object.key())));
        gaps.push("OpenShift itself: its APIs were stubs, and SecurityContextConstraints were not enforced".into());
    }
    if header.simulated && manifests().any(|object| workload::pod_template(object).is_some()) {
        gaps.push(format!(
            "containers: none ran; they were taken to become ready{}",
            if header.disconnected { "" } else { ", and their images to exist" }
        ));
    }
    if header.simulated && header.disconnected {
        gaps.push("traffic that ignores proxies, which the local provider does not confine".into());
    }
    gaps
}
