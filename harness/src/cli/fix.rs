//! `--fix`: writes advice into the user's files, once every scenario has been tried with it on a fresh cluster.

use std::{collections::BTreeMap, sync::Arc};

use super::Execution;
use crate::error::Result;
use crate::judge::Outcome;
use crate::model::{Amendment, Verdict};
use crate::report::{Report, inert};
use crate::scenario::{Scenario, Subject};
use crate::workspace::mending::{Overlay, Patch};

/// One fault can hide the next.
const ROUNDS: usize = 4;

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Fixing {
    /// Write the advice into your files, if it passes a trial on a fresh cluster
    #[arg(long, conflicts_with = "keep")]
    fix: bool,
    /// With --fix, print the patch to standard output and write nothing
    #[arg(long, requires = "fix")]
    pub dry_run: bool,
}

/// The root's file is the subject itself. The root of a chart is of our own making, and has none.
fn in_their_files(scenario: &Scenario, amendments: &[Amendment]) -> Vec<Amendment> {
    let root = if let Subject::Application(file) = &scenario.subject { Some(file.display().to_string()) } else { None };
    let file_of = |amendment: &Amendment| amendment.file.clone().or(root.clone().filter(|_| amendment.object.is_application()));
    amendments.iter().map(|amendment| Amendment { file: file_of(amendment), ..amendment.clone() }).collect()
}

/// Adds the advice of the findings, or says why not. One that has none may only follow from another.
fn extended(patch: &Patch, scenario: &Scenario, outcome: &Outcome) -> Result<Patch, String> {
    let amendments: Vec<_> = outcome.findings.iter().flat_map(|found| in_their_files(scenario, &found.amendments)).collect();
    match amendments.is_empty() {
        true => Err("its advice is no change of waves, hooks, sync options or ignoreDifferences".into()),
        false => patch.with(&amendments).map_err(|why| format!("the advice cannot be placed, for {why}")),
    }
}

fn is_failure(outcome: &Outcome) -> bool {
    outcome.verdict == Verdict::Fail && !outcome.as_expected
}

/// Whether a trial's result is no worse than the one before.
fn is_no_worse(before: &Outcome, after: &Outcome) -> bool {
    let is_old = |found: &crate::judge::Finding| before.findings.iter().any(|old| old.code == found.code);
    after.as_expected || !before.as_expected && after.verdict == before.verdict && after.findings.iter().all(is_old)
}

fn in_short(outcome: &Outcome) -> String {
    let findings = outcome.findings.iter().map(|finding| format!("{}: {}", finding.code, finding.headline()));
    format!("{} ({})", outcome.verdict, findings.chain(outcome.reasons.iter().cloned()).collect::<Vec<_>>().join("; "))
}

/// A patch with which these scenarios pass, and no other is worse off.
struct Tried {
    patch: Patch,
    mended: Vec<String>,
}

/// `given_up` are scenarios whose advice is left out.
fn search(
    execution: &Execution,
    scenarios: &[(&Scenario, &Outcome)],
    given_up: &mut Vec<String>,
    remarks: &mut Vec<String>,
) -> Result<Option<Tried>> {
    let (mut patch, mut advised) = (Patch::default(), Vec::new());
    let mut latest: BTreeMap<_, _> = scenarios.iter().map(|(_, outcome)| (&outcome.name, (*outcome).clone())).collect();
    let mut unread = None;
    for _ in 0..ROUNDS {
        let earlier = patch.clone();
        let still_asked = latest.values().filter(|outcome| is_failure(outcome)).flat_map(|outcome| &outcome.findings);
        let still_asked: Vec<_> = still_asked.flat_map(|finding| finding.amendments.clone()).collect();
        patch = patch.without_misses(&still_asked).unwrap_or(patch);
        for (scenario, _) in scenarios.iter().filter(|(scenario, _)| is_failure(&latest[&scenario.name])) {
            if !given_up.contains(&scenario.name) {
                match extended(&patch, scenario, &latest[&scenario.name]) {
                    Ok(larger) => {
                        patch = larger;
                        advised.push(scenario.name.clone());
                    }
                    Err(why) => {
                        remarks
                            .extend((!advised.contains(&scenario.name)).then(|| format!("not mended: {}: {why}", scenario.name)));
                        given_up.push(scenario.name.clone());
                    }
                }
            }
        }
        if patch == earlier || patch.is_empty() || execution.runner.interrupted.is_cancelled() {
            break;
        }
        let overlay = Arc::new(Overlay::of(&patch)?);
        let trials: Vec<_> =
            scenarios.iter().map(|(it, _)| Scenario { overlay: Some(overlay.clone()), ..(*it).clone() }).collect();
        for (outcome, (scenario, _)) in execution.run_all(&trials).into_iter().zip(scenarios) {
            latest.insert(&scenario.name, outcome);
        }
        unread = overlay.unread().first().cloned();
    }
    advised.sort();
    advised.dedup();
    let (mended, failed): (Vec<_>, Vec<_>) = advised.into_iter().partition(|name| latest[name].as_expected);
    remarks.extend(
        failed.iter().map(|name| format!("not mended: {name}: with the advice, the verdict is {}", in_short(&latest[name]))),
    );
    let harmed = scenarios.iter().find(|(_, before)| !is_no_worse(before, &latest[&before.name]));
    match (harmed, unread) {
        _ if mended.is_empty() || execution.runner.interrupted.is_cancelled() => return Ok(None),
        // Advice that did not help must not ride along with advice that did.
        _ if !failed.is_empty() => {
            given_up.extend(failed);
            return search(execution, scenarios, given_up, remarks);
        }
        (Some((other, _)), _) => {
            remarks.push(format!("not mended: with the advice, {} gets {}", other.name, in_short(&latest[&other.name])))
        }
        (_, Some(file)) => remarks.push(format!("not mended: no trial read {}", crate::files::for_display(&file))),
        (None, None) => return Ok(Some(Tried { patch, mended })),
    }
    Ok(None)
}

impl Fixing {
    /// Returns what to tell the user. The report stays about the files as they were, and gains the patch.
    pub fn apply(self, execution: &Execution, scenarios: &[Scenario], report: &mut Report) -> Result<String> {
        if !self.fix {
            return Ok(String::new());
        }
        let outcome_of = |scenario: &Scenario| report.scenarios.iter().find(|outcome| outcome.name == scenario.name);
        let judged: Vec<_> = scenarios.iter().filter_map(|scenario| Some((scenario, outcome_of(scenario)?))).collect();
        let mut remarks = Vec::new();
        if let Some(Tried { patch, mended }) = search(execution, &judged, &mut Vec::new(), &mut remarks)? {
            for outcome in report.scenarios.iter_mut().filter(|outcome| mended.contains(&outcome.name)) {
                (outcome.patch, outcome.advice_passed) = (patch.replacements(), Some(true));
            }
            match self.dry_run {
                true => super::print_patch(&patch.unified())?,
                false => patch.write()?,
            }
            let (verb, files) = (if self.dry_run { "would mend" } else { "mended" }, patch.file_names().join(", "));
            remarks.push(format!("{verb} {files}: with that, {} passed on a fresh cluster", mended.join(" and ")));
        }
        Ok(remarks.iter().map(|remark| inert(remark) + "\n").collect())
    }
}
