//! One cell: starts a check, harms the victim when the phase has come, and scores what follows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};
use std::{fmt, fs};

use rustix::process::Signal;
use serde_json::Value;

use super::cell::{Cell, Harm, Phase};
use super::harm::{GitShim, Process};
use crate::support::{Sandbox, comes_true, files_below, fixture};

/// Well above what two steps may take, each with its bound and several waits for a server.
const DEADLINE: Duration = Duration::from_secs(600);
const LOOK: Duration = Duration::from_millis(20);
const LOG: &str = "output.log";

pub enum Outcome {
    True,
    Error(String),
    Wrong(String),
    /// The run went well, and so proves nothing.
    NeverHit(String),
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::True => write!(out, "right: the true verdict"),
            Self::Error(reason) => write!(out, "right: error: {reason}"),
            Self::Wrong(why) => write!(out, "WRONG: {why}"),
            Self::NeverHit(result) => write!(out, "NEVER HIT, and then {result}"),
        }
    }
}

/// Holds a folder for each cell that was not right.
pub fn reports() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("grid")
}

pub fn run(cell: &Cell) -> Outcome {
    let mut run = Run::start(cell);
    let was_hit = run.harm();
    let outcome = match (run.score(), run.sweep()) {
        (outcome, left) if !left.is_empty() => Outcome::Wrong(format!("it left {left:?} behind; otherwise {outcome}")),
        (outcome @ (Outcome::True | Outcome::Error(_)), _) if !was_hit => Outcome::NeverHit(outcome.to_string()),
        (outcome, _) => outcome,
    };
    if matches!(outcome, Outcome::True | Outcome::Error(_)) {
        fs::remove_dir_all(&run.folder).unwrap();
    }
    outcome
}

struct Run<'a> {
    cell: &'a Cell,
    sandbox: Sandbox,
    folder: PathBuf,
    child: Child,
    deadline: Instant,
}

impl<'a> Run<'a> {
    fn start(cell: &'a Cell) -> Self {
        let (sandbox, folder, chart) = (Sandbox::new(), reports().join(cell.name()), fixture("every-server"));
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::create_dir_all(&folder).unwrap();
        let log = fs::File::create(folder.join(LOG)).unwrap();
        let mut command =
            sandbox.command(&format!("check --steps install,settle --timeout 90s --set fault={}", cell.subject.fault));
        command.args([&chart, "-f", &format!("{chart}/ci/served-values.yaml"), "--out"]).arg(folder.join("out"));
        // GRID_JOBS is the limit. A frozen cell needs no core, and must not keep the others waiting for its slot.
        command.env("SYNCPROOF_JOBS", "64");
        if cell.server.mark.is_none() {
            GitShim(&sandbox).install(cell.harm, &mut command);
        }
        let child = command.env("SYNCPROOF_PATIENCE", "20s").stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        Self { cell, sandbox, folder, child, deadline: Instant::now() + DEADLINE }
    }

    fn goes_on(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none() && Instant::now() < self.deadline
    }

    /// Looks until something is found, or the run is over.
    fn watch<T>(&mut self, look: impl Fn(&Self) -> Option<T>) -> Option<T> {
        while self.goes_on() {
            if let Some(found) = look(self) {
                return Some(found);
            }
            std::thread::park_timeout(LOOK);
        }
        None
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.join(LOG)).unwrap()).into()
    }

    /// What the last progress line says.
    fn phase(&self) -> Option<Phase> {
        let named = |line: &str| match line.rsplit_once(": ")?.1 {
            "starting the cluster" => Some(Some(Phase::Provisioning)),
            "install" => Some(Some(Phase::Install)),
            "settle" => Some(Some(Phase::Settle)),
            "cleaning up" => Some(None),
            _ => None,
        };
        self.log().lines().rev().find_map(named)?
    }

    fn is_due(&self) -> bool {
        let has_child = || {
            let history = files_below(&self.folder).into_iter().find(|file| file.ends_with("history.jsonl"));
            history.is_some_and(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).contains("storefront"))
        };
        match (self.cell.phase, self.phase()) {
            (Phase::Provisioning, Some(Phase::Install)) => self.cell.server.starts_late,
            // At the start of the step, this would be the provisioning cell again.
            (Phase::Install, Some(Phase::Install)) if self.cell.server.starts_late => has_child(),
            (wanted, now) => now == Some(wanted),
        }
    }

    /// Returns when the run is over, with whether the victim was hit in its phase.
    fn harm(&mut self) -> bool {
        let Some(mark) = self.cell.server.mark else {
            self.watch(|run| run.is_due().then(|| GitShim(&run.sandbox).arm()));
            self.watch(|_| None::<()>);
            return GitShim(&self.sandbox).has_hit();
        };
        let victim = self.watch(|run| run.is_due().then(|| Process::find(&run.sandbox, &run.child, mark))?);
        let victim = victim.filter(|victim| victim.strike(self.cell.harm));
        let starved = victim.as_ref().filter(|_| matches!(self.cell.harm, Harm::Starve));
        while self.goes_on() {
            starved.map_or_else(|| std::thread::park_timeout(LOOK), Process::ration);
        }
        victim.is_some()
    }

    fn score(&mut self) -> Outcome {
        let Some(status) = self.child.try_wait().unwrap() else {
            self.child.kill().and_then(|()| self.child.wait()).unwrap();
            return Outcome::Wrong(format!("no verdict within {DEADLINE:?}"));
        };
        let Ok(report) = fs::read(self.folder.join("out/report.json")) else {
            return Outcome::Wrong(format!("{status} and no report: {}", brief(&self.log())));
        };
        let scenario = &serde_json::from_slice::<Value>(&report).unwrap()["scenarios"][0];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let codes: BTreeSet<_> =
            scenario["findings"].as_array().into_iter().flatten().map(|found| text(&found["code"])).collect();
        let is_true = codes == self.cell.subject.codes.iter().map(ToString::to_string).collect();
        let reason = brief(&text(&scenario["reasons"][0]));
        match (text(&scenario["verdict"]).as_str(), status.code(), codes.is_empty()) {
            ("pass", Some(0), true) | ("fail", Some(1), false) if is_true => Outcome::True,
            ("error", Some(3), true) => Outcome::Error(reason),
            (verdict, ..) => Outcome::Wrong(format!("{verdict} {codes:?} with {status} {reason}")),
        }
    }

    /// Kills what the run has left behind, and returns their command lines.
    fn sweep(&self) -> Vec<String> {
        comes_true(|| self.sandbox.processes().is_empty());
        let kill =
            |(id, command): (i32, String)| Process::open(id)?.signal(Signal::KILL).then(|| brief(&command.replace('\0', " ")));
        self.sandbox.processes().into_iter().filter_map(kill).collect()
    }
}

fn brief(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(160).collect()
}
