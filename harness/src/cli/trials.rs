//! Suites as generated tests, for `cargo test` and cargo-nextest.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use clap::Parser;
use libtest_mimic::{Arguments, Completion, Failed, Trial};

use super::{Choice, Execution, Settings};
use crate::error::{Error, Result};
use crate::pins::Purpose;
use crate::report::{Report, github, terminal};
use crate::scenario::{Options, Scenario};
use crate::{files, suite};

/// The flags of `syncproof run`, read from their variables alone.
#[derive(Parser)]
struct Environment {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    settings: Settings,
}

/// libtest takes any number of filters, and libtest-mimic only one.
#[derive(Parser)]
struct CommandLine {
    #[command(flatten)]
    arguments: Arguments,
    #[arg(value_name = "FILTER")]
    more_filters: Vec<String>,
}

struct Shared {
    settings: Settings,
    scenarios: Vec<Scenario>,
    /// Started by the first test that runs, so that listing starts nothing.
    execution: OnceLock<Result<Execution, String>>,
    report: Mutex<Report>,
}

impl Shared {
    fn report(&self) -> std::sync::MutexGuard<'_, Report> {
        self.report.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn test(&self, index: usize) -> Result<Completion, Failed> {
        let execution = self
            .execution
            .get_or_init(|| Execution::start(&self.settings, &self.scenarios).map_err(|error| error.to_string()))
            .as_ref()?;
        if execution.runner.interrupted.is_cancelled() || self.settings.fail_fast && self.report().unexpected().next().is_some() {
            self.report().not_run.push(self.scenarios[index].name.clone());
            return Ok(Completion::ignored_with("the run was ended early"));
        }
        let outcome = execution.run(&self.scenarios[index], false);
        let account = terminal::plain(&format!(
            "{}{}  rerun: {}",
            terminal::headline(&outcome),
            terminal::details(&outcome),
            outcome.rerun
        ));
        let as_expected = outcome.as_expected;
        if as_expected && execution.runner.keep {
            eprintln!("{account}");
        }
        self.report().add(outcome);
        if as_expected { Ok(Completion::Completed) } else { Err(account.into()) }
    }
}

/// Beside the test program, which is in `target/PROFILE/deps`.
fn default_out() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.ancestors().nth(3)?.join("syncproof"))
}

pub fn run(suites: &Path) -> Result<u8> {
    let CommandLine { mut arguments, more_filters } = CommandLine::parse();
    let filters: Vec<_> = arguments.filter.take_if(|_| !more_filters.is_empty()).into_iter().chain(more_filters).collect();
    let is_chosen = |(_, scenario): &(usize, &Scenario)| {
        let fits = |filter: &String| if arguments.exact { scenario.name == *filter } else { scenario.name.contains(filter) };
        filters.is_empty() || filters.iter().any(fits)
    };
    let Environment { options, choice, mut settings } = super::arguments::parse(["conformance"]).map_err(|error| {
        Error::input(format!("in a SYNCPROOF_* variable: {}", error.to_string().lines().next().unwrap_or_default()))
    })?;
    settings.out = settings.out.or_else(default_out);
    let purpose = if arguments.list { Purpose::Listing } else { Purpose::Running };
    let plan = suite::expand_for(purpose, &suite::load(&[suites.into()])?, &options)?;
    super::remark(&plan.remarks);
    let (scenarios, report) = settings.prepare(&choice, plan.scenarios)?;
    let shared = Arc::new(Shared { settings, scenarios, execution: OnceLock::new(), report: report.into() });
    // cargo-nextest names each test exactly, which does not mean that anyone asked for it.
    let is_filtered = !arguments.exact && (arguments.filter.is_some() || !filters.is_empty());
    let is_nightly = |scenario: &Scenario| scenario.options.judging.nightly == Some(true) && !is_filtered;
    let nightly = shared.scenarios.iter().filter(|scenario| is_nightly(scenario)).count();
    if nightly > 0 && !(arguments.list || arguments.exact || arguments.ignored || arguments.include_ignored) {
        super::remark(&[format!("{nightly} scenarios are ignored because they are `nightly`; --include-ignored runs them")]);
    }
    let trial = |(index, scenario): (usize, &Scenario)| {
        let shared = shared.clone();
        Trial::ignorable_test(&scenario.name, move || shared.test(index)).with_ignored_flag(is_nightly(scenario))
    };
    let conclusion = libtest_mimic::run(&arguments, shared.scenarios.iter().enumerate().filter(is_chosen).map(trial).collect());
    let Some(Ok(execution)) = shared.execution.get() else { return Ok(u8::from(conclusion.has_failed())) };
    let cleaned = execution.clean_up();
    let report = shared.report();
    save(&report, &execution.runner.out)?;
    eprintln!("{}; reports are in {}", report.tally(), files::for_display(&execution.runner.out));
    github::publish(&report).and(cleaned).map(|()| report.exit_code())
}

/// cargo-nextest runs each test in a process of its own, and those of one run share a report.
fn save(report: &Report, out: &Path) -> Result<()> {
    let Ok(run_id) = std::env::var("NEXTEST_RUN_ID") else { return report.write(out) };
    let _lock = super::runtime()?.block_on(files::lock(out.join(".lock")))?;
    let mut whole = Report::read(out).ok().filter(|earlier| earlier.run_id.as_ref() == Some(&run_id)).unwrap_or_default();
    report.scenarios.iter().for_each(|outcome| whole.add(outcome.clone()));
    (whole.run_id, whole.shard) = (Some(run_id), report.shard);
    whole.write(out)
}
