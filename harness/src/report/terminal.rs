//! Results as text. Colour is added here, and taken away by the output stream where it is not wanted.

use anstyle::{AnsiColor, Style};

use super::{Report, codes, inert};
use crate::judge::{Claim, ClaimName, ClaimState, Finding, Outcome};
use crate::model::{Code, Verdict};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
/// More findings of one code than this are only counted. `report.json` has them all.
const SHOWN_PER_CODE: usize = 8;

fn indent(text: &str, by: &str) -> String {
    inert(text).lines().map(|line| format!("{by}{line}\n")).collect()
}

pub fn headline(outcome: &Outcome) -> String {
    let colour = match outcome.verdict {
        _ if outcome.as_expected => AnsiColor::Green,
        Verdict::Inconclusive => AnsiColor::Yellow,
        _ => AnsiColor::Red,
    };
    let style = colour.on_default().bold();
    let expectation = match (outcome.as_expected, outcome.verdict) {
        (true, Verdict::Pass) => "",
        (true, _) => ", as expected",
        (false, _) if outcome.surprises.is_empty() => "",
        (false, _) => ", not as expected",
    };
    let found = if outcome.findings.is_empty() { String::new() } else { format!(": {}", codes(outcome)) };
    let (name, provider, seconds) = (inert(&outcome.name).replace('\n', " "), outcome.provider, outcome.seconds.total);
    format!("{style}{}{style:#} {name}{found}{expectation} {DIM}({provider}, {seconds:.1} s){DIM:#}\n", outcome.verdict)
}

fn finding(finding: &Finding, given_advice: &mut Vec<String>) -> String {
    let (first, rest) = finding.message.split_once('\n').unwrap_or((&finding.message, ""));
    let mut text =
        format!("  {BOLD}{}{BOLD:#} {DIM}[{}]{DIM:#} {}\n{}", finding.code, finding.step, inert(first), indent(rest, "  "));
    if !finding.advice.is_empty() && !given_advice.contains(&finding.advice) {
        given_advice.push(finding.advice.clone());
        text += &format!("    {BOLD}advice:{BOLD:#} {}", indent(&finding.advice, "      ").trim_start());
    }
    text
}

/// A line per state, the worst first. Findings and reasons stand below, so only what they do not say is quoted.
fn claims(outcome: &Outcome) -> String {
    let mut by_state = std::collections::BTreeMap::<ClaimState, Vec<String>>::new();
    let is_quoted = |claim: &Claim| match claim.state {
        ClaimState::Violated => outcome.findings.is_empty(),
        ClaimState::Assumed => true,
        state => state == ClaimState::Held && claim.name == ClaimName::Running,
    };
    for claim in
        outcome.claims.iter().filter(|claim| claim.state != ClaimState::NotApplicable && outcome.verdict != Verdict::Error)
    {
        let reason = if is_quoted(claim) { format!(" ({})", inert(&claim.reason)) } else { String::new() };
        by_state.entry(claim.state).or_default().push(format!("{}{reason}", claim.name));
    }
    by_state.iter().map(|(state, names)| format!("  {BOLD}{state}:{BOLD:#} {}\n", names.join(", "))).collect()
}

pub(super) fn left_out(outcome: &Outcome) -> String {
    let names = &outcome.left_out;
    format!("left out {} Application(s) that the change does not reach: {}", names.len(), names.join(", "))
}

/// All that there is to say about one scenario, below its headline.
pub fn details(outcome: &Outcome) -> String {
    let (mut text, mut given_advice) = (claims(outcome), Vec::new());
    let mut counts = std::collections::BTreeMap::<Code, usize>::new();
    for found in &outcome.findings {
        let count = counts.entry(found.code).or_default();
        *count += 1;
        if *count <= SHOWN_PER_CODE {
            text += &finding(found, &mut given_advice);
        }
    }
    for (code, count) in counts.into_iter().filter(|(_, count)| *count > SHOWN_PER_CODE) {
        text += &format!("  {BOLD}{code}{BOLD:#} and {} more\n", count - SHOWN_PER_CODE);
    }
    let reason = if outcome.verdict == Verdict::Error { "error" } else { "undecided" };
    let gaps = if outcome.verdict == Verdict::Pass { outcome.not_covered.as_slice() } else { &[] };
    for (label, lines) in [
        (reason, outcome.reasons.as_slice()),
        ("unexpected", &outcome.surprises),
        ("note", &outcome.notes),
        ("not covered", gaps),
    ] {
        text.extend(lines.iter().map(|line| format!("  {BOLD}{label}:{BOLD:#} {}", indent(line, "  ").trim_start())));
    }
    if !outcome.left_out.is_empty() {
        text += &indent(&left_out(outcome), "  ");
    }
    text
}

/// In place of [`details`], where the reader has seen the scenario's result before.
pub fn changes(earlier: Option<&Outcome>, outcome: &Outcome) -> String {
    let Some(earlier) = earlier else { return details(outcome) };
    // A message can name a pod, which is another in each run.
    let is_among = |all: &[Finding], one: &Finding| {
        let is_same = |other: &&Finding| other.code == one.code && other.objects.first() == one.objects.first();
        all.iter().filter(is_same).any(|other| one.code != Code::RenderError || other.message == one.message)
    };
    let line = |label: &str, found: &Finding| format!("  {BOLD}{label}:{BOLD:#} {} {}\n", found.code, inert(found.headline()));
    let (same, new): (Vec<_>, Vec<_>) = outcome.findings.iter().partition(|found| is_among(&earlier.findings, found));
    // A run that ended early has not shown that a fault is mended.
    let gone = if outcome.converged { "gone" } else { "not seen this time" };
    let mut text =
        String::from_iter(earlier.findings.iter().filter(|it| !is_among(&outcome.findings, it)).map(|it| line(gone, it)));
    text.extend(same.into_iter().map(|found| line("still", found)));
    text.extend(new.into_iter().map(|found| format!("  {BOLD}new:{BOLD:#}{}", &finding(found, &mut Vec::new())[1..])));
    let reasons = outcome.reasons.iter().chain(&outcome.surprises).map(|reason| indent(reason, "  "));
    text + &reasons.collect::<String>()
}

/// Repeats what went wrong, each with the command that runs it again, and counts the verdicts.
pub fn summary(report: &Report) -> String {
    let repeat = |outcome: &Outcome| {
        format!("\n{}{}  {BOLD}rerun:{BOLD:#} {}\n", headline(outcome), details(outcome), inert(&outcome.rerun))
    };
    format!("{}\n{BOLD}{}{BOLD:#}\n", report.unexpected().map(repeat).collect::<String>(), report.tally())
}

pub fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}
