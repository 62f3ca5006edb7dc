//! Runs the program under test, and reads its verdict.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tokio::process::Command;

use crate::chart;
use crate::manifest::Manifest;
use crate::plan::Mutant;

/// Reasons for an `inconclusive` that the break did not cause.
const UNRELATED: [&str; 2] = ["short of CPU", "the upgrade was not tried"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
    /// The program broke, refused its input, or never came to the break. That says nothing about the judge.
    Problem,
}

pub struct Outcome {
    pub verdict: Verdict,
    /// The codes of the findings, or why there is no verdict.
    pub detail: String,
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let verdict = format!("{:?}", self.verdict).to_lowercase();
        formatter.write_str(format!("{verdict} {}", self.detail).trim_end())
    }
}

pub struct Program {
    pub path: PathBuf,
    pub time_bound: String,
}

impl Program {
    /// With none of the caller's settings but those for the cache, so that nothing is allowed or skipped unseen.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        let is_setting = |name: &str| name.starts_with("SYNCPROOF_") || name.starts_with("GITHUB_");
        for (name, _) in std::env::vars() {
            if is_setting(&name) && !["SYNCPROOF_CACHE_DIR", "SYNCPROOF_CHANNEL"].contains(&name.as_str()) {
                command.env_remove(name);
            }
        }
        command
    }

    pub async fn helm(&self) -> PathBuf {
        let output = self.command().args(["images", "build", "--provider", "local"]).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let folders = String::from_utf8(output.stdout).unwrap();
        folders.lines().map(|folder| Path::new(folder).join("bin/helm")).find(|helm| helm.exists()).expect("the cache holds Helm")
    }

    /// Leaves the charts, the report and all that the program said in `folder`.
    pub async fn check(&self, mutant: &Mutant<'_>, folder: &Path) -> Outcome {
        let mut command = self.command();
        chart::write(&folder.join("chart"), &mutant.subject.name, &mutant.objects);
        command.arg("check").arg(folder.join("chart")).arg("--out").arg(folder.join("out"));
        if let Some(old) = &mutant.old {
            chart::write(&folder.join("old"), &mutant.subject.name, old);
            command.arg("--upgrade-from").arg(folder.join("old"));
        }
        // MUTATIONS_JOBS is the limit.
        command.env("SYNCPROOF_JOBS", "64");
        let output = command.args(["--provider", "local", "--timeout", &self.time_bound]).output().await.unwrap();
        std::fs::write(folder.join("output.txt"), [output.stderr, output.stdout].concat()).unwrap();
        let report = std::fs::read(folder.join("out/report.json")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        outcome(output.status.code(), &report.unwrap_or_default())
    }
}

fn outcome(exit_code: Option<i32>, report: &Value) -> Outcome {
    let scenario = report.at("/scenarios/0");
    let codes: BTreeSet<_> = scenario.list("/findings").iter().map(|finding| finding.text("/code")).collect();
    let reasons = scenario.list("/reasons").iter().filter_map(Value::as_str).collect::<Vec<_>>().join("; ");
    let (verdict, detail) = match (scenario.text("/verdict"), exit_code) {
        ("pass", Some(0)) => (Verdict::Pass, String::new()),
        ("fail", Some(1)) => (Verdict::Fail, Vec::from_iter(codes).join(", ")),
        ("inconclusive", Some(3)) if !UNRELATED.iter().any(|words| reasons.contains(words)) => (Verdict::Inconclusive, reasons),
        (verdict, _) => (Verdict::Problem, format!("(verdict `{verdict}`, exit code {exit_code:?}) {reasons}")),
    };
    Outcome { verdict, detail }
}

#[test]
fn an_error_or_a_refusal_is_no_kill() {
    let verdict = |word: &str, code| outcome(code, &serde_json::json!({"scenarios": [{"verdict": word}]})).verdict;
    assert_eq!([verdict("fail", Some(1)), verdict("inconclusive", Some(3))], [Verdict::Fail, Verdict::Inconclusive]);
    assert_eq!([verdict("error", Some(3)), verdict("", Some(2)), verdict("fail", None)], [Verdict::Problem; 3]);
}

#[test]
fn a_starved_run_is_no_kill() {
    let scenario = serde_json::json!({"verdict": "inconclusive", "reasons": ["30s passed, but this machine was short of CPU"]});
    assert_eq!(outcome(Some(3), &serde_json::json!({"scenarios": [scenario]})).verdict, Verdict::Problem);
}
