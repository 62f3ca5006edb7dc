//! A Markdown job summary, and annotations on the templates, for GitHub Actions.

use std::io::Write;

use super::{Report, codes, inert, terminal};
use crate::error::{AtPath, Result};

/// Every punctuation mark is escaped, so none can start a link, a tag or a table cell.
fn literal(text: &str) -> String {
    inert(text).replace('\n', " ").chars().map(|c| if c.is_ascii_punctuation() { format!("\\{c}") } else { c.into() }).collect()
}

/// The fence is longer than any run of backticks in the text, so the text cannot end it.
fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", text.trim_end())
}

pub fn summary(report: &Report) -> String {
    let mut text = format!(
        "## syncproof\n\n{}\n\n| Scenario | Provider | Verdict | Findings | Seconds |\n|---|---|---|---|--:|\n",
        report.tally()
    );
    for outcome in &report.scenarios {
        let verdict =
            if outcome.as_expected { outcome.verdict.to_string() } else { format!("**{}** (not expected)", outcome.verdict) };
        text += &format!(
            "| {} | {} | {verdict} | {} | {:.0} |\n",
            literal(&outcome.name),
            outcome.provider,
            codes(outcome),
            outcome.seconds.total
        );
    }
    text.extend(report.not_run.iter().map(|name| format!("| {} | | **not run** | | |\n", literal(name))));
    for outcome in report.unexpected() {
        let details = format!("{}  rerun: {}", terminal::plain(&terminal::details(outcome)), inert(&outcome.rerun));
        text += &format!("\n### {}\n\n{}", literal(&outcome.name), fenced(&details));
    }
    text
}

pub fn annotations(report: &Report) -> String {
    let data = |text: &str| inert(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut text = String::new();
    for outcome in report.unexpected() {
        for finding in &outcome.findings {
            let line = finding.line.map(|line| format!("line={line},")).unwrap_or_default();
            let file = finding.files.first().map(|file| format!("file={},{line}", property(file))).unwrap_or_default();
            let title = property(&format!("{} in {} on {}", finding.code, outcome.name, outcome.provider));
            text += &format!("::error {file}title={title}::{}\n", data(&format!("{}\n{}", finding.message, finding.advice)));
        }
        if outcome.findings.is_empty() {
            let title = property(&format!("{} in {} on {}", outcome.verdict, outcome.name, outcome.provider));
            text += &format!(
                "::error title={title}::{}\n",
                data(&[outcome.reasons.join("\n"), outcome.surprises.join("\n")].concat())
            );
        }
    }
    text
}

/// Does nothing outside GitHub Actions.
pub fn publish(report: &Report) -> Result<()> {
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        std::io::stderr().write_all(annotations(report).as_bytes()).at("standard error")?;
    }
    std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()).map_or(Ok(()), |path| {
        std::fs::OpenOptions::new()
            .create(true)
            .append(true)
            .open(&path)
            .and_then(|mut file| file.write_all(summary(report).as_bytes()))
            .at(&path)
    })
}
