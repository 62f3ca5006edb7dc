//! A whole run: choosing scenarios and a provider, running them side by side, and cleaning up.

use std::sync::{Mutex, atomic::Ordering};
use std::{collections::BTreeSet, path::PathBuf};

use clap::builder::BoolishValueParser;
use tokio::signal::unix::{SignalKind, signal};

use crate::cluster::{RunFolder, docker::Engine, sweep::sweep};
use crate::command::shell_words;
use crate::error::{Attempt, Error, Result};
use crate::judge::Outcome;
use crate::report::{Report, Shard, github, live::Live, terminal};
use crate::runner::{Runner, default_jobs};
use crate::scenario::{Provider, Scenario, Verdict};
use crate::suite::{Plan, baseline::Baseline};
use crate::toolchain::{ImageSource, Toolchain};
use crate::{data, digest, limits};

/// Unoptimised, as under `cargo test`, a scenario's nested futures outgrow a thread's usual stack.
const STACK_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ProviderChoice {
    /// kind when Docker answers, else local
    Auto,
    /// A kind cluster, where pods really run
    Kind,
    /// The control plane as child processes, with simulated pods
    Local,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing scenarios")]
pub struct Choice {
    /// Only scenarios whose name contains this; repeat it to add more
    #[arg(long, value_name = "TEXT", env = "SYNCPROOF_FILTER")]
    filter: Vec<String>,
    /// Which part of the scenarios to run, from 0
    #[arg(long, value_name = "I", requires = "shard_count", env = "SYNCPROOF_SHARD_INDEX")]
    shard_index: Option<usize>,
    /// Into how many parts to split them
    #[arg(long, value_name = "N", env = "SYNCPROOF_SHARD_COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    pub shard_count: Option<u16>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Settings {
    /// Where to run
    #[arg(long, value_enum, default_value = "auto", env = "SYNCPROOF_PROVIDER")]
    provider: ProviderChoice,
    /// Which images kind uses
    #[arg(long, value_enum, default_value_t, env = "SYNCPROOF_IMAGES")]
    images: ImageSource,
    /// How many scenarios run at once [default: by cores and memory]
    #[arg(long, short, value_name = "N", env = "SYNCPROOF_JOBS", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Write reports, histories and logs here
    #[arg(long, value_name = "DIR", env = "SYNCPROOF_OUT")]
    pub out: Option<PathBuf>,
    /// Leave each cluster running, and say how to reach it
    #[arg(long, env = "SYNCPROOF_KEEP", value_parser = BoolishValueParser::new())]
    keep: bool,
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
}

impl Choice {
    pub fn shard(&self) -> Option<Shard> {
        Some(Shard { index: self.shard_index?, count: self.shard_count?.into() })
    }

    pub fn filtered(&self, mut scenarios: Vec<Scenario>) -> Result<Vec<Scenario>> {
        // A whole name means that scenario, even if it is part of another's.
        let exact: BTreeSet<_> =
            self.filter.iter().filter(|text| scenarios.iter().any(|scenario| scenario.name == **text)).collect();
        let fits = |name: &str, text: &String| if exact.contains(text) { name == text } else { name.contains(text) };
        match self.filter.iter().find(|text| !scenarios.iter().any(|scenario| fits(&scenario.name, text))) {
            Some(idle) => return Err(Error::input(format!("no scenario's name contains `{idle}`; `syncproof list` shows them"))),
            None => {
                scenarios.retain(|scenario| self.filter.is_empty() || self.filter.iter().any(|text| fits(&scenario.name, text)))
            }
        }
        match self.shard() {
            Some(Shard { index, count }) if index >= count => {
                return Err(Error::input(format!("--shard-index counts from 0, so it must be below {count}")));
            }
            Some(Shard { index, count }) => scenarios.retain(|scenario| shard_of(&scenario.name, count) == index),
            None => {}
        }
        Ok(scenarios)
    }
}

/// By name alone, so that adding a scenario moves no other.
fn shard_of(name: &str, count: usize) -> usize {
    usize::from_str_radix(&digest::sha256(name)[..7], 16).unwrap_or_default() % count
}

impl Settings {
    /// Applies the baseline, `--repeat` and `--rerun-failed`. Returns the results that still stand, too.
    pub fn prepare(&self, choice: &Choice, scenarios: Vec<Scenario>) -> Result<(Vec<Scenario>, Report)> {
        if choice.shard_count.is_some() && choice.shard_index.is_none() {
            return Err(Error::input("--shard-count needs --shard-index"));
        }
        let mut scenarios = choice.filtered(scenarios)?;
        if let Some(path) = self.baseline.as_ref().filter(|path| path.exists()) {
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
        let mut report = match &self.out {
            Some(out) if self.rerun_failed => Report::read(out)?,
            _ => Report::default(),
        };
        scenarios.retain(|scenario| !report.scenarios.iter().any(|earlier| earlier.name == scenario.name && earlier.as_expected));
        report.shard = choice.shard();
        Ok((scenarios, report))
    }

    /// A baseline that does not exist yet is written from this run.
    fn start_baseline(&self, report: &Report) -> Result<()> {
        let Some(path) = self.baseline.as_ref().filter(|path| !path.exists() && report.not_run.is_empty()) else { return Ok(()) };
        let mut baseline = Baseline::default();
        for outcome in &report.scenarios {
            let name = outcome.name.split('#').next().unwrap_or_default();
            let causes = outcome.findings.iter().flat_map(|finding| finding.causes().map(|cause| (finding.code, cause.cloned())));
            baseline.accept(name, causes);
        }
        baseline.write(path)?;
        eprintln!("wrote today's findings to {}; from the next run on they are accepted", path.display());
        Ok(())
    }
}

/// A runner with its runtime, its signal handling and its duty to clean up.
pub struct Execution {
    pub runner: Runner,
    pub live: Live,
    engine: Option<Engine>,
    _scratch: RunFolder,
    runtime: tokio::runtime::Runtime,
}

impl Execution {
    pub fn start(settings: &Settings, scenarios: &[Scenario]) -> Result<Self> {
        let (runtime, live, scratch) = (super::runtime()?, Live::default(), RunFolder::new()?);
        let engine = match settings.provider {
            ProviderChoice::Local => None,
            ProviderChoice::Auto => runtime.block_on(Engine::connect()).ok(),
            ProviderChoice::Kind => Some(runtime.block_on(Engine::connect())?),
        };
        let provider = if engine.is_some() { Provider::Kind } else { Provider::Local };
        for image in scenarios.iter().flat_map(|scenario| &scenario.options.load_images) {
            if engine.as_ref().is_some_and(|engine| runtime.block_on(engine.0.inspect_image(image)).is_err()) {
                return Err(Error::input(format!("--load-image: Docker has no image {image}; build or pull it first")));
            }
        }
        if let Some(out) = &settings.out {
            std::fs::create_dir_all(out).map_err(|error| Error::input(format!("cannot use --out {}: {error}", out.display())))?;
        }
        let runner = Runner {
            toolchain: Toolchain::new(live.bars.clone()),
            images: settings.images,
            jobs: settings.jobs.map_or_else(|| default_jobs(provider), usize::from),
            keep: settings.keep,
            out: settings.out.clone().unwrap_or_else(|| scratch.join("out")),
            interrupted: Default::default(),
            pool: Default::default(),
            met_bad_input: Default::default(),
            provider,
        };
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut signals, interrupted) =
                (runtime.block_on(async { signal(kind) }).attempt("handle signals")?, runner.interrupted.clone());
            runtime.spawn(async move { signals.recv().await.map(|()| interrupted.cancel()) });
        }
        runtime.block_on(sweep(engine.as_ref(), false))?;
        Ok(Self { runner, live, engine, _scratch: scratch, runtime })
    }

    pub fn run(&self, scenario: &Scenario, is_verbose: bool) -> Outcome {
        let work = || {
            let line = self.live.line(&scenario.name, is_verbose);
            self.runtime.block_on(self.runner.run(scenario, &|doing| line.update(doing)))
        };
        std::thread::scope(|threads| {
            let thread = std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(threads, work)
                .expect("the system starts a thread");
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    pub fn clean_up(&self) -> Result<()> {
        self.runtime.block_on(async { self.runner.pool.empty().await.and(sweep(self.engine.as_ref(), false).await.map(drop)) })
    }
}

/// This very command, narrowed to one scenario.
fn rerun_command(scenario: &str) -> String {
    let (with_value, alone) =
        (["--filter", "--shard-index", "--shard-count", "--repeat", "--out"], ["--rerun-failed", "--fail-fast"]);
    let (mut words, mut given) =
        (vec!["syncproof".to_owned()], std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
    while let Some(word) = given.next() {
        if with_value.contains(&word.as_str()) {
            given.next();
        } else if !alone.contains(&word.as_str()) && !with_value.iter().any(|flag| word.starts_with(&format!("{flag}="))) {
            words.push(word);
        }
    }
    shell_words(words.iter().map(String::as_str).chain(["--filter", scenario]))
}

/// `is_check` shows each result in full, since there is no suite that expects anything.
pub fn run(mut plan: Plan, choice: &Choice, settings: &Settings, is_check: bool) -> Result<u8> {
    super::remark(&plan.remarks);
    plan.scenarios.iter_mut().for_each(|scenario| scenario.rerun = rerun_command(&scenario.name));
    let (scenarios, mut report) = settings.prepare(choice, plan.scenarios)?;
    if scenarios.is_empty() {
        settings.out.iter().try_for_each(|out| report.write(out))?;
        return super::print("nothing to test\n").map(|()| report.exit_code());
    }
    let execution = Execution::start(settings, &scenarios)?;
    report.scenarios.retain(|earlier| scenarios.iter().all(|scenario| scenario.name != earlier.name));
    report.not_run = scenarios.iter().map(|scenario| scenario.name.clone()).collect();
    // Written now, so that a run that is killed cannot leave an earlier run's pass in its place.
    settings.out.iter().try_for_each(|out| report.write(out))?;
    let shared = Mutex::new((scenarios.iter(), report));
    let lock = || shared.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let next = || {
        let (queue, report) = &mut *lock();
        queue.next().filter(|_| {
            !(execution.runner.interrupted.is_cancelled() || settings.fail_fast && report.unexpected().next().is_some())
        })
    };
    let work = || {
        while let Some(scenario) = next() {
            let outcome = execution.run(scenario, is_check);
            let details =
                if outcome.as_expected && (is_check || settings.keep) { terminal::details(&outcome) } else { String::new() };
            execution.live.print(&(terminal::headline(&outcome) + &details));
            lock().1.add(outcome);
        }
    };
    std::thread::scope(|threads| (0..execution.runner.jobs.min(scenarios.len())).for_each(|_| drop(threads.spawn(work))));
    let cleaned = execution.clean_up();
    let report = &lock().1;
    let coverage = if is_check && report.scenarios.iter().any(|outcome| outcome.verdict == Verdict::Pass) {
        modes_not_run(report)
    } else {
        String::new()
    };
    execution.live.print(&(coverage + &terminal::summary(&as_typed(report, &scenarios))));
    settings.out.iter().try_for_each(|out| report.write(out))?;
    settings.start_baseline(report).and(github::publish(report)).and(cleaned)?;
    Ok(if execution.runner.met_bad_input.load(Ordering::Relaxed) && report.exit_code() != 1 { 2 } else { report.exit_code() })
}

/// Stored commands hide their `--set` values. The user's own terminal gets one that can be pasted.
fn as_typed(report: &Report, scenarios: &[Scenario]) -> Report {
    let mut shown = report.clone();
    for (outcome, scenario) in shown
        .scenarios
        .iter_mut()
        .filter_map(|outcome| scenarios.iter().find(|known| known.name == outcome.name).map(|known| (outcome, known)))
    {
        let seed = outcome
            .rerun
            .rfind(" --seed ")
            .filter(|_| scenario.options.seed.is_none())
            .map_or("", |start| &outcome.rerun[start..]);
        outcome.rerun = format!("{}{seed}", scenario.rerun);
    }
    shown
}

fn modes_not_run(report: &Report) -> String {
    let mut modes = data::names("modes");
    modes.retain(|mode| !report.scenarios.iter().any(|outcome| outcome.mode.split('+').any(|part| part == mode)));
    if modes.is_empty() { String::new() } else { format!("modes not run: {}\n", modes.join(", ")) }
}
