use serde_json::json;

use super::*;

const HOSTILE: &str = "<script>x</script>]]>&|[a](b)```\u{1b}[2J\u{7}\r\n::error::forged\n##[group]";

fn outcome(verdict: &str, as_expected: bool, text: &str) -> Outcome {
    let finding =
        json!({"code": "deadlock", "message": text, "objects": [text], "advice": text, "files": [text], "cycle": [text, text]});
    let moment = json!({"second": 1.0, "lane": text, "state": "error", "detail": text});
    serde_json::from_value(json!({
        "name": text, "provider": "local", "verdict": verdict, "asExpected": as_expected, "findings": [finding], "timeline": [moment],
        "seconds": {"provision": 0, "converge": 2, "total": 2}, "reasons": [text], "surprises": [], "notes": [text], "notCovered": [],
        "converged": false, "mode": "clean", "argocd": "3.4.3", "kubernetes": "1.34.3", "rerun": text,
    }))
    .unwrap()
}

fn hostile() -> Report {
    Report { scenarios: vec![outcome("fail", false, HOSTILE)], ..Report::default() }
}

#[test]
fn chart_text_is_not_markup() {
    for format in [Format::Html, Format::Junit] {
        let page = hostile().render(format).unwrap();
        assert!(!page.contains("<script") && page.contains("script"), "{page}");
    }
    assert!(!hostile().render(Format::Junit).unwrap().contains(['\u{1b}', '\u{7}']));
}

#[test]
fn chart_text_is_not_markdown() {
    let summary = hostile().render(Format::Markdown).unwrap();
    let (prose, code) = summary.split_once("````text\n").unwrap();
    assert!(!prose.contains("<script>") && !prose.contains("[a](b)") && prose.contains(r"\|"), "{prose}");
    assert_eq!(code.matches("````").count(), 1);
}

#[test]
fn chart_text_is_no_command_to_a_terminal_or_a_workflow() {
    let shown = hostile().render(Format::Terminal).unwrap();
    assert!(!shown.contains("\u{1b}[2J") && !shown.contains(['\u{7}', '\r']) && !shown.contains("##["));
    assert!(terminal::plain(&shown).lines().all(|line| !line.trim_start().starts_with("::")));
    let annotations = github::annotations(&hostile());
    assert_eq!(annotations.lines().count(), 1);
    assert!(annotations.starts_with("::error file=") && annotations.split("::").nth(1).unwrap().contains(",title="));
}

#[test]
fn a_failure_outranks_no_verdict_in_the_exit_code() {
    let code = |results: &[(&str, bool)]| {
        Report {
            scenarios: results.iter().map(|(verdict, expected)| outcome(verdict, *expected, "")).collect(),
            ..Report::default()
        }
        .exit_code()
    };
    assert_eq!(code(&[("pass", true), ("fail", true), ("inconclusive", true)]), 0);
    assert_eq!(code(&[("pass", true), ("inconclusive", false)]), 3);
    assert_eq!(code(&[("error", false), ("fail", false)]), 1);
    assert_eq!(code(&[("pass", false)]), 1);
}

#[test]
fn junit_has_only_characters_that_xml_allows() {
    let text: String = ('\0'..='\u{ff}').chain(['\u{fffe}', '\u{ffff}', '\u{10ffff}']).filter(|c| *c != '\n').collect();
    let report = Report { scenarios: vec![outcome("fail", false, &text)], not_run: vec![text], ..Report::default() };
    let is_allowed = |c: &char| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..);
    assert_eq!(report.render(Format::Junit).unwrap().chars().find(|c| !is_allowed(c)), None);
}

#[test]
fn a_report_replaces_an_earlier_one_and_nothing_else() {
    for (name, _) in FORMS {
        let folder = tempfile::tempdir().unwrap();
        for report in [Report::default(), hostile(), Report::default()] {
            report.write(folder.path()).unwrap();
        }
        std::fs::write(folder.path().join(name), "mine").unwrap();
        assert!(hostile().write(folder.path()).unwrap_err().to_string().contains(name));
        assert_eq!(std::fs::read_to_string(folder.path().join(name)).unwrap(), "mine");
    }
}
