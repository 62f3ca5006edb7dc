//! One scenario's result, and how it differs from what its suite expects.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::words::some_of;
use super::{claim::Claim, coverage::StandInUse, finding::Finding, timeline::Moment};
use crate::model::{Expect, Provider, Replacement, Verdict, fleet::Spoke};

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
    /// What the verdict is made of. A report of the first release has none.
    #[serde(default)]
    pub claims: Vec<Claim>,
    pub findings: Vec<Finding>,
    /// Why the verdict is `inconclusive` or `error`, or what a `fail` left undecided.
    pub reasons: Vec<String>,
    /// How the result differs from what the suite expects.
    pub surprises: Vec<String>,
    pub notes: Vec<String>,
    /// What this scenario says nothing about.
    pub not_covered: Vec<String>,
    /// The Applications that were not judged, because the change does not reach them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// What the harness played, in place of the real thing.
    #[serde(default)]
    pub stand_ins: Vec<StandInUse>,
    /// The clusters beside the hub. One whose origin is not `given` is assumed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<Spoke>,
    /// Whether every step reached its goal.
    pub converged: bool,
    /// Whether the advice passed on a fresh cluster, if it was tried.
    pub advice_passed: Option<bool>,
    /// What `--fix` wrote, or would write, with which the scenario passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patch: Vec<Replacement>,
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

pub fn surprises(expect: &Expect, outcome: &Outcome) -> Vec<String> {
    let mut found = Vec::new();
    let wanted: BTreeSet<_> = expect.findings.iter().copied().collect();
    let as_named = |finding: &Finding| {
        finding.former_code.filter(|former| wanted.contains(former) && !wanted.contains(&finding.code)).unwrap_or(finding.code)
    };
    let got: BTreeSet<_> = outcome.findings.iter().map(as_named).collect();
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
        .chain(&outcome.notes)
        .chain(&outcome.not_covered)
        .chain(outcome.claims.iter().map(|claim| &claim.reason));
    let said = said.cloned().collect::<Vec<_>>().join("\n");
    found.extend(
        expect.mentions.iter().filter(|text| !said.contains(*text)).map(|text| format!("expected a mention of `{text}`")),
    );
    found
}
