//! A run for a pull request: judges what the change reaches, and shows the change beside the verdict.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::{Execution, diff};
use crate::error::{Error, Result};
use crate::files;
use crate::judge::Outcome;
use crate::model::{Code, Step, Verdict};
use crate::report::{Report, comment::PullRequest, diff::Diff, github, inert};
use crate::scenario::{Layout, LeftOut, Scenario, Subject};
use crate::suite::discover::Target;
use crate::survey::{Change, changes::Changes, reach::Reach};
use crate::workspace::{git, read_chart};

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Comment {
    /// In a GitHub job, post the verdict and the diff on the pull request; a later run of this name replaces them
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "syncproof", env = "SYNCPROOF_COMMENT")]
    comment: Option<String>,
}

pub struct Review {
    target: Target,
    change: Option<Change>,
    leaves_out: bool,
    /// The suites of the run. A change to one can alter anything.
    suites: Vec<PathBuf>,
    comment: Option<(String, PullRequest)>,
    diff: Mutex<Diff>,
    /// Why there is no diff, if one was wanted.
    obstacle: Option<String>,
}

/// A chart that mentions no Argo CD kind has no children to leave out, and is not worth a survey.
pub fn may_have_children(subject: &Subject) -> bool {
    let Subject::Folder { path, layout: Layout::Chart } = subject else { return true };
    let mut all = ignore::WalkBuilder::new(path).standard_filters(false).build().flatten();
    path.join("charts").exists()
        || read_chart(path).is_ok_and(|chart| chart.dependencies.is_some_and(|listed| !listed.is_empty()))
        || all.any(|file| std::fs::read_to_string(file.path()).is_ok_and(|text| text.contains("argoproj.io/v1")))
}

/// Whether the result may be owed to a child that was left out. A render does not depend on one.
fn is_in_doubt(outcome: &Outcome) -> bool {
    let only_renders = outcome.verdict == Verdict::Fail && outcome.findings.iter().all(|found| found.code == Code::RenderError);
    !outcome.left_out.is_empty() && !outcome.as_expected && outcome.verdict != Verdict::Error && !only_renders
}

impl Review {
    /// `may_leave_out` is false where the target branch has chosen the subjects themselves.
    pub fn new(target: &Target, may_leave_out: bool, suites: &[PathBuf], comment: Comment) -> Self {
        let comment = comment.comment.filter(|name| !name.is_empty()).zip(PullRequest::of_job());
        let leaves_out = may_leave_out && target.is_given();
        let target = if comment.is_some() { target.clone().or_of_job() } else { target.clone() };
        let since = || Change::since(&target.resolve()?);
        let (change, obstacle) = match (leaves_out || comment.is_some()).then(since).transpose() {
            Ok(change) => (change, None),
            Err(error) => (None, Some(format!("no change can be seen, so nothing is left out and there is no diff: {error}"))),
        };
        super::remark(obstacle.as_slice());
        let diff = Mutex::new(Diff::since(change.as_ref().map_or("", |change| &change.target)));
        let suites = suites.iter().filter_map(|path| path.canonicalize().ok()).collect();
        Self { target, change, leaves_out, suites, comment, diff, obstacle }
    }

    pub fn run(&self, execution: &Execution, scenario: &Scenario, is_verbose: bool) -> Outcome {
        let scenario = &self.target.merged(scenario);
        let left_out = self.change.as_ref().and_then(|change| self.look(execution, scenario, change)).unwrap_or_default();
        let outcome = execution.run(&Scenario { left_out, ..scenario.clone() }, is_verbose);
        if !is_in_doubt(&outcome) || execution.runner.interrupted.is_cancelled() {
            return outcome;
        }
        super::remark(&[format!("{}: {} without some children, so now all are judged", scenario.name, outcome.verdict)]);
        execution.run(scenario, is_verbose)
    }

    /// Notes the scenario's diff, and returns what its run can do without.
    fn look(&self, execution: &Execution, scenario: &Scenario, change: &Change) -> Option<LeftOut> {
        let leaves_out = self.leaves_out && may_have_children(&scenario.subject);
        if !leaves_out && self.comment.is_none() {
            return None;
        }
        let compared = execution.wait_for(|| diff::compare(&execution.runner.toolchain, scenario, change));
        let (changes, reach) = match compared {
            Ok((before, after, changes)) => {
                let reach = self.check_scenario(scenario, change);
                (changes, reach.and_then(|()| Reach::of(&before, &after, &change.files, &scenario.options)))
            }
            Err(Error::Interrupted) => return None,
            Err(error) => {
                let words = crate::history::without_logins(&error.to_string());
                (Changes { unknown: vec![("the subject".into(), words.clone())], ..Changes::default() }, Err(words))
            }
        };
        self.diff.lock().unwrap_or_else(PoisonError::into_inner).add(&scenario.name, changes);
        let reach = Some(reach).filter(|_| leaves_out)?;
        let reach = reach.inspect_err(|why| super::remark(&[format!("chose every Application: {why}")])).ok()?;
        super::remark(&reach.judged.iter().map(|(key, why)| format!("chose {}: {why}", key.name)).collect::<Vec<_>>());
        Some(reach.left_out)
    }

    /// An error is the reason why this scenario needs every child, whatever the renders show.
    fn check_scenario(&self, scenario: &Scenario, change: &Change) -> Result<(), String> {
        let suite = self.suites.iter().find_map(|suite| change.file_in(suite));
        let root = if let Subject::Application(file) = &scenario.subject { change.file_in(file) } else { None };
        if let Some(file) = suite.or(root).or(change.changed_setting(&scenario.options)) {
            return Err(format!("{} changed, which can bear on any", files::for_display(file)));
        }
        let is_the_change = |from: &String| git::is_same_commit(&change.root, from, &change.base);
        let names_objects =
            |step: &Step| matches!(step, Step::Assert(_) | Step::Edit(_) | Step::Apply(_) | Step::Mirror(_) | Step::Run(_));
        match &scenario.options.subject.upgrade_from {
            Some(from) if !is_the_change(from) => Err(format!("the upgrade is from {from}, which is not the merge base")),
            _ if scenario.steps.iter().any(names_objects) => Err("the scenario's own steps can concern any".into()),
            _ => Ok(()),
        }
    }

    /// A comment that cannot be posted changes no exit code: the verdict stands, and the job summary has it all.
    pub fn publish(&self, report: &Report) -> Result<()> {
        let obstacle: String = self.obstacle.iter().map(|words| format!("\n{}", github::fenced("text", &inert(words)))).collect();
        let diff = obstacle + &self.diff.lock().unwrap_or_else(PoisonError::into_inner).markdown();
        if let Some((name, pull_request)) = &self.comment {
            let posted = super::runtime()?.block_on(pull_request.comment(name, &github::summary(report), &diff));
            posted.err().into_iter().for_each(|error| github::warn(&error.to_string()));
        }
        github::publish_with(report, &diff)
    }

    pub fn comments(&self) -> bool {
        self.comment.is_some()
    }
}
