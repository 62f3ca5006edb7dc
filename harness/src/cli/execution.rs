//! What every run needs around its scenarios: a provider, a runtime, signal handling and clean-up.

use futures::{StreamExt, stream};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{provider::ProviderChoice, settings::Settings};
use crate::cluster::{self, Pool, RunFolder, docker, docker::Engine, sweep::sweep};
use crate::error::{Attempt, Error, Result, all_or_errors};
use crate::judge::Outcome;
use crate::model::{Activity, Provider};
use crate::report::live::Live;
use crate::runner::{Runner, default_jobs};
use crate::scenario::Scenario;
use crate::suite::baseline::keeping_expected_findings;
use crate::toolchain::Toolchain;

/// Unoptimised, as under `cargo test`, a scenario's nested futures outgrow a thread's usual stack.
const STACK_BYTES: usize = 32 << 20;

pub struct Execution {
    pub runner: Runner,
    pub live: Live,
    engine: Option<Engine>,
    _scratch: RunFolder,
    runtime: Runtime,
}

impl Execution {
    pub fn start(settings: &Settings, scenarios: &[Scenario]) -> Result<Self> {
        crate::wait::chosen_patience()?;
        let (runtime, live, scratch) =
            (super::runtime()?, Live { is_aside: settings.fixing.dry_run, ..Live::default() }, RunFolder::new()?);
        let lender = runtime.block_on(settings.provider.lender())?;
        if let Some(lender) = &lender {
            if settings.jobs > Some(1) || settings.keep && scenarios.len() > 1 {
                return Err(Error::input(
                    "--provider existing holds one scenario at a time; leave out --jobs, and --keep only one",
                ));
            }
            all_or_errors(scenarios.iter().map(|scenario| lender.fit(scenario)))?;
        }
        let engine = match settings.provider.choice {
            ProviderChoice::Local | ProviderChoice::Existing => None,
            ProviderChoice::Auto => runtime.block_on(Engine::connect()).ok(),
            ProviderChoice::Kind => Some(runtime.block_on(Engine::connect())?),
        };
        let provider = match (&lender, &engine) {
            (Some(_), _) => Provider::Existing,
            (_, Some(_)) => Provider::Kind,
            _ => Provider::Local,
        };
        // An engine in a VM has less than this machine.
        let room = engine.iter().map(|engine| cluster::profile(provider).how_many_fit(engine.cores, engine.bytes >> 20));
        for image in scenarios.iter().flat_map(|scenario| &scenario.options.cluster.load_images) {
            if engine.is_some() && !runtime.block_on(docker::has_image(image)) {
                return Err(Error::input(format!("--load-image: Docker has no image {image}; build or pull it first")));
            }
        }
        if let Some(out) = &settings.out {
            std::fs::create_dir_all(out).map_err(|error| Error::input(format!("cannot use --out {}: {error}", out.display())))?;
        }
        let runner = Runner {
            toolchain: Toolchain::new(live.bars.clone()),
            images: settings.images,
            jobs: settings.jobs.map_or_else(|| room.fold(default_jobs(provider), usize::min), usize::from),
            keep: settings.keep,
            out: settings.out.clone().unwrap_or_else(|| scratch.join("out")),
            interrupted: Default::default(),
            attention: Default::default(),
            pool: Pool::new(lender),
            met_bad_input: Default::default(),
            provider,
        };
        runner.renew_attention();
        cancel_on_signals(&runtime, &runner.interrupted)?;
        runtime.block_on(tidy(engine.as_ref()))?;
        Ok(Self { runner, live, engine, _scratch: scratch, runtime })
    }

    /// As it runs on this provider.
    pub fn fitted(&self, scenario: &Scenario) -> Scenario {
        let scenario = keeping_expected_findings(scenario, self.runner.provider);
        // `start` has seen that each fits.
        self.runner.pool.lender.as_ref().and_then(|lender| lender.fit(&scenario).ok()).unwrap_or(scenario)
    }

    pub fn run(&self, scenario: &Scenario, is_verbose: bool) -> Outcome {
        self.block_on(|| self.judge(scenario, is_verbose))
    }

    /// Side by side. The outcomes are in the scenarios' order.
    pub fn run_all(&self, scenarios: &[Scenario]) -> Vec<Outcome> {
        self.block_on(|| stream::iter(scenarios).map(|scenario| self.judge(scenario, true)).buffered(self.runner.jobs).collect())
    }

    async fn judge(&self, scenario: &Scenario, is_verbose: bool) -> Outcome {
        let line = self.live.line(&scenario.name, is_verbose);
        let show = |doing| line.update(&if scenario.overlay.is_some() { Activity::TryingAdvice(Box::new(doing)) } else { doing });
        self.runner.run(&self.fitted(scenario), None, &show).await
    }

    /// For work that heeds a signal itself.
    pub fn block_on<T: Send, F: Future<Output = T>>(&self, work: impl FnOnce() -> F + Send) -> T {
        on_a_large_stack(|| self.runtime.block_on(work()))
    }

    /// Runs other work than a scenario, until it ends or a signal comes.
    pub fn wait_for<T: Send, F: Future<Output = Result<T>>>(&self, work: impl FnOnce() -> F + Send) -> Result<T> {
        until_cancelled(&self.runtime, &self.runner.interrupted, work)
    }

    pub fn clean_up(&self) -> Result<()> {
        self.runtime.block_on(async { self.runner.pool.empty().await.and(tidy(self.engine.as_ref()).await) })
    }
}

/// For a command that runs no scenario. A signal drops the work, and with it what the work has started.
pub fn interruptibly<T: Send, F: Future<Output = Result<T>>>(work: impl FnOnce() -> F + Send) -> Result<T> {
    crate::wait::chosen_patience()?;
    let (runtime, interrupted) = (super::runtime()?, CancellationToken::new());
    cancel_on_signals(&runtime, &interrupted)?;
    until_cancelled(&runtime, &interrupted, work)
}

fn until_cancelled<T: Send, F: Future<Output = Result<T>>>(
    runtime: &Runtime,
    interrupted: &CancellationToken,
    work: impl FnOnce() -> F + Send,
) -> Result<T> {
    let outcome = on_a_large_stack(|| runtime.block_on(interrupted.run_until_cancelled(work())));
    outcome.filter(|_| !interrupted.is_cancelled()).unwrap_or(Err(Error::Interrupted))
}

fn cancel_on_signals(runtime: &Runtime, interrupted: &CancellationToken) -> Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let (mut signals, interrupted) =
            (runtime.block_on(async { signal(kind) }).attempt("handle signals")?, interrupted.clone());
        runtime.spawn(async move { signals.recv().await.map(|()| interrupted.cancel()) });
    }
    Ok(())
}

fn on_a_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|threads| {
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, work).expect("the system starts a thread");
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A leftover that will not go says nothing about this run's charts, so it is only remarked on.
async fn tidy(engine: Option<&Engine>) -> Result<()> {
    let failures = sweep(engine, false).await?.into_iter().filter_map(Result::err);
    super::remark(&failures.map(|failure| format!("left behind: {failure}")).collect::<Vec<_>>());
    Ok(())
}
