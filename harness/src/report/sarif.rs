//! Findings as SARIF 2.1.0, for code scanning and editors. A patch that has passed its trial comes with them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Report, inert};
use crate::judge::{Finding, Outcome};
use crate::model::{Replacement, Verdict};

fn location(file: &str) -> Value {
    let escape = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    json!({"uri": format!("{}{}", if file.starts_with('/') { "file://" } else { "" }, file.bytes().map(escape).collect::<String>())})
}

/// Brackets would make a link of a chart's text, and braces a placeholder.
fn message(text: &str) -> Value {
    let text = inert(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn fix(patch: &[Replacement]) -> Value {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for Replacement { file, start_line, start_column, end_line, end_column, text } in patch {
        let region = json!({"startLine": start_line, "startColumn": start_column, "endLine": end_line, "endColumn": end_column});
        by_file.entry(file).or_default().push(json!({"deletedRegion": region, "insertedContent": {"text": text}}));
    }
    let changes = by_file.into_iter().map(|(file, all)| json!({"artifactLocation": location(file), "replacements": all}));
    json!({"description": message("The advice, which passed on a fresh cluster"), "artifactChanges": changes.collect::<Vec<_>>()})
}

fn result(outcome: &Outcome, finding: &Finding) -> Value {
    let place = |file: &String| json!({"physicalLocation": {"artifactLocation": location(file), "region": {"startLine": finding.line.unwrap_or(1)}}});
    let mut result = json!({
        "ruleId": finding.code,
        "level": if outcome.as_expected { "note" } else { "error" },
        "message": message(&format!("{}\n{}\nIn {}.", finding.message, finding.advice, outcome.name)),
        "locations": Vec::from_iter(finding.files.first().map(place)),
    });
    if !outcome.patch.is_empty() {
        result["fixes"] = json!([fix(&outcome.patch)]);
    }
    result
}

pub fn render(report: &Report) -> String {
    let findings = || report.scenarios.iter().flat_map(|outcome| outcome.findings.iter().map(move |finding| (outcome, finding)));
    let rules = BTreeSet::from_iter(findings().map(|(_, finding)| finding.code));
    // No result is not a pass, if a scenario had no verdict.
    let undecided = report.unexpected().filter(|outcome| outcome.verdict != Verdict::Fail || outcome.findings.is_empty());
    let undecided = undecided.map(|outcome| format!("{}: {}. {}", outcome.name, outcome.verdict, outcome.reasons.join("; ")));
    let notices: Vec<_> = undecided.chain(report.not_run.iter().map(|name| format!("not run: {name}"))).collect();
    let run = json!({
        "tool": {"driver": {"name": "syncproof", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules.iter().map(|code| json!({"id": code})))}},
        "columnKind": "unicodeCodePoints",
        "invocations": [{
            "executionSuccessful": notices.is_empty(),
            "toolExecutionNotifications": Vec::from_iter(notices.iter().map(|text| json!({"level": "error", "message": message(text)}))),
        }],
        "results": Vec::from_iter(findings().map(|(outcome, finding)| result(outcome, finding))),
    });
    format!("{:#}\n", json!({"version": "2.1.0", "runs": [run]}))
}
