//! The flags of a whole run, as opposed to those of one scenario.

use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;

use super::{Choice, fix::Fixing, provider::ProviderFlags, watch::Watching};
use crate::error::{AtPath, Error, Result, all_or_errors};
use crate::model::Verdict;
use crate::report::Report;
use crate::runner::Runner;
use crate::scenario::{Layout, Scenario, Subject};
use crate::suite::baseline::Baseline;
use crate::toolchain::ImageSource;
use crate::{files, limits};

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Settings {
    #[command(flatten)]
    pub provider: ProviderFlags,
    /// Which images kind uses
    #[arg(long, value_enum, default_value_t, env = "SYNCPROOF_IMAGES")]
    pub images: ImageSource,
    /// How many scenarios run at once [default: by cores and memory]
    #[arg(long, short, value_name = "N", env = "SYNCPROOF_JOBS", value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
    /// Write reports, histories and logs here
    #[arg(long, value_name = "DIR", env = "SYNCPROOF_OUT")]
    pub out: Option<PathBuf>,
    /// Leave each cluster running, and say how to reach it
    #[arg(long, env = "SYNCPROOF_KEEP", value_parser = BoolishValueParser::new())]
    pub keep: bool,
    /// Start no more scenarios after one that is not as expected
    #[arg(long, env = "SYNCPROOF_FAIL_FAST", value_parser = BoolishValueParser::new())]
    pub fail_fast: bool,
    /// Run each scenario this many times
    #[arg(long, value_name = "N", default_value_t = 1, env = "SYNCPROOF_REPEAT", value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
    /// Run only what was not as expected in the report under --out
    #[arg(long, requires = "out", env = "SYNCPROOF_RERUN_FAILED", value_parser = BoolishValueParser::new())]
    rerun_failed: bool,
    /// Accept the findings in this file; if there is none yet, write today's into it
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_BASELINE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    pub fixing: Fixing,
    #[command(flatten)]
    pub watching: Watching,
}

impl Settings {
    /// Applies the baseline, `--repeat` and `--rerun-failed`. Returns the results that still stand, too.
    pub fn prepare(&self, choice: &Choice, scenarios: Vec<Scenario>) -> Result<(Vec<Scenario>, Report)> {
        if choice.shard_count.is_some() && choice.shard().is_none() {
            return Err(Error::input("--shard-count needs --shard-index"));
        }
        let mut scenarios = choice.filtered(scenarios)?;
        if let Some(path) = self.baseline.as_ref().filter(|path| path.exists() || files::is_stream(path)) {
            let baseline = Baseline::read(path)?;
            scenarios.iter_mut().for_each(|scenario| baseline.apply(scenario));
        }
        if scenarios.len() * usize::from(self.repeat) > limits::SCENARIOS {
            return Err(Error::input(format!("--repeat gives more than the limit of {} scenarios", limits::SCENARIOS)));
        }
        if self.repeat > 1 {
            let rounds = (1..=self.repeat).flat_map(|round| {
                scenarios.iter().map(move |plain| Scenario { name: format!("{}#{round}", plain.name), ..plain.clone() })
            });
            scenarios = rounds.collect();
        }
        self.out.iter().try_for_each(|out| check_out(out, &scenarios))?;
        let mut report = match &self.out {
            Some(out) if self.rerun_failed => Report::read(out)?,
            _ => Report::default(),
        };
        scenarios.retain(|scenario| !report.scenarios.iter().any(|earlier| earlier.name == scenario.name && earlier.as_expected));
        report.shard = choice.shard();
        Ok((scenarios, report))
    }

    /// A baseline that does not exist yet is written from this run, if the run is whole.
    pub fn start_baseline(&self, report: &Report, was_interrupted: bool) -> Result<()> {
        let Some(path) = self.baseline.as_ref().filter(|path| !path.exists() && !files::is_stream(path)) else { return Ok(()) };
        if was_interrupted
            || !report.not_run.is_empty()
            || report.scenarios.iter().any(|outcome| outcome.verdict == Verdict::Error)
        {
            eprintln!("{} was not written, because not every scenario ran to its end", path.display());
            return Ok(());
        }
        let mut baseline = Baseline::default();
        for outcome in report.unexpected() {
            let name = outcome.name.rsplit_once('#').filter(|_| self.repeat > 1).map_or(outcome.name.as_str(), |(name, _)| name);
            for finding in &outcome.findings {
                finding.causes().for_each(|cause| baseline.accept(name, finding.code, &finding.cluster, cause.cloned()));
            }
        }
        baseline.write(path)?;
        eprintln!("wrote today's findings to {}; from the next run on they are accepted", path.display());
        Ok(())
    }
}

/// Refuses a folder where results would replace the user's files, or be taken for part of a chart.
fn check_out(out: &Path, scenarios: &[Scenario]) -> Result<()> {
    Report::check_folder(out)?;
    let absolute = std::path::absolute(out).at(out)?;
    // The folder may not exist yet, and the part that does may lead through links.
    let resolve = |part: &Path| Some(part.canonicalize().ok()?.join(absolute.strip_prefix(part).ok()?));
    let real = absolute.ancestors().find_map(resolve).unwrap_or_default();
    let checks = scenarios.iter().map(|scenario| match &scenario.subject {
        Subject::Folder { path, layout: Layout::Chart }
            if ["templates", "crds", "charts"].iter().any(|part| real.starts_with(path.join(part))) =>
        {
            Err(Error::input(format!("Helm would read --out {} as part of the chart; name another folder", out.display())))
        }
        _ => Runner::check_folder(out, scenario),
    });
    all_or_errors(checks).map(drop)
}
