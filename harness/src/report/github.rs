//! A Markdown job summary, and annotations on the templates, for GitHub Actions.

use std::io::Write;

use super::{Report, codes, inert, terminal};
use crate::error::{AtPath, Result};

/// GitHub drops a step's summary that is larger.
const SUMMARY_BYTES: usize = 1 << 20;
const CUT: &str = "\n*Cut here, to fit GitHub's size limit. `syncproof report` and `syncproof diff` show it all.*\n";

/// Every punctuation mark is escaped, so none can start a link, a tag or a table cell.
pub(super) fn literal(text: &str) -> String {
    inert(text).replace('\n', " ").chars().map(|c| if c.is_ascii_punctuation() { format!("\\{c}") } else { c.into() }).collect()
}

/// The fence is longer than any run of backticks in the text, so the text cannot end it.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// The first lines of our own Markdown, within `limit` bytes, with every block that they open closed.
fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let (mut fence, mut is_folded, mut end, mut ending) = (None, false, 0, CUT.to_owned());
    for line in text.split_inclusive('\n') {
        match fence {
            Some(open) => fence = fence.filter(|_| line.trim_end() != open),
            None if line.starts_with("```") => fence = line.split(|c| c != '`').next(),
            None => is_folded = line.starts_with("<details>") || is_folded && !line.starts_with("</details>"),
        }
        let closers = fence.map(|fence| format!("{fence}\n")).unwrap_or_default() + if is_folded { "\n</details>\n" } else { "" };
        if end + line.len() + closers.len() + CUT.len() > limit {
            break;
        }
        (end, ending) = (end + line.len(), closers + CUT);
    }
    if ending.len() > limit { String::new() } else { format!("{}{ending}", &text[..end]) }
}

/// Both parts within `limit` bytes. Each is sure of half.
pub(super) fn fitted(verdict: &str, diff: &str, limit: usize) -> String {
    let verdict = cut(verdict, limit - diff.len().min(limit / 2));
    let diff = cut(diff, limit - verdict.len());
    verdict + &diff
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
        text += &format!("\n### {}\n\n{}", literal(&outcome.name), fenced("text", &details));
    }
    for outcome in report.scenarios.iter().filter(|outcome| outcome.as_expected && !outcome.left_out.is_empty()) {
        text += &format!("\n{}: {}\n", literal(&outcome.name), literal(&terminal::left_out(outcome)));
    }
    text
}

pub fn warn(message: &str) {
    eprintln!("::warning title=syncproof::{}", inert(message).replace('%', "%25").replace('\n', "%0A"));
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
    publish_with(report, "")
}

/// `diff` is Markdown, and follows the verdict in the job summary.
pub fn publish_with(report: &Report, diff: &str) -> Result<()> {
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        std::io::stderr().write_all(annotations(report).as_bytes()).at("standard error")?;
    }
    std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()).map_or(Ok(()), |path| {
        let mut file = std::fs::OpenOptions::new().create(true).append(true).open(&path).at(&path)?;
        // Earlier commands of the step have written to the same file.
        let room = SUMMARY_BYTES.saturating_sub(file.metadata().at(&path)?.len() as usize);
        file.write_all(fitted(&summary(report), diff, room).as_bytes()).at(&path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_stays_within_its_limit_and_leaves_no_block_open() {
        let patch = fenced("diff", &"+```\n </details>\n+é\n".repeat(40));
        let text = format!("head\n\n<details><summary>a</summary>\n\n{patch}\n</details>\ntail\n");
        assert_eq!(cut(&text, text.len()), text);
        for limit in 0..text.len() {
            let kept = cut(&text, limit);
            let count = |start: &str| kept.lines().filter(|line| line.starts_with(start)).count();
            assert!(kept.len() <= limit && (kept.is_empty() || kept.ends_with(CUT)), "{limit}");
            assert_eq!((count("````") % 2, count("<details>")), (0, count("</details>")), "{kept}");
        }
    }

    #[test]
    fn a_long_verdict_leaves_room_for_the_diff_and_a_short_one_gives_it_the_rest() {
        let (verdict, diff) = ("v\n".repeat(2_000), "D\n".repeat(2_000));
        let lines = |text: String| (text.len() <= 2_000).then(|| text.matches('D').count()).unwrap();
        assert!((400..500).contains(&lines(fitted(&verdict, &diff, 2_000))));
        assert!(lines(fitted("v\n", &diff, 2_000)) > 900);
    }
}
