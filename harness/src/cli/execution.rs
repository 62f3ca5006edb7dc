//! What every run needs around its scenarios: a provider, a runtime, signal handling and clean-up.

use tokio::signal::unix::{SignalKind, signal};

use super::settings::{ProviderChoice, Settings};
use crate::cluster::{RunFolder, docker::Engine, sweep::sweep};
use crate::error::{Attempt, Error, Result};
use crate::judge::Outcome;
use crate::model::Provider;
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
    runtime: tokio::runtime::Runtime,
}

impl Execution {
    pub fn start(settings: &Settings, scenarios: &[Scenario]) -> Result<Self> {
        crate::wait::chosen_patience()?;
        let (runtime, live, scratch) = (super::runtime()?, Live::default(), RunFolder::new()?);
        let engine = match settings.provider {
            ProviderChoice::Local => None,
            ProviderChoice::Auto => runtime.block_on(Engine::connect()).ok(),
            ProviderChoice::Kind => Some(runtime.block_on(Engine::connect())?),
        };
        let provider = if engine.is_some() { Provider::Kind } else { Provider::Local };
        for image in scenarios.iter().flat_map(|scenario| &scenario.options.cluster.load_images) {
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
        runtime.block_on(tidy(engine.as_ref()))?;
        Ok(Self { runner, live, engine, _scratch: scratch, runtime })
    }

    pub fn run(&self, scenario: &Scenario, is_verbose: bool) -> Outcome {
        let scenario = &keeping_expected_findings(scenario, self.runner.provider);
        let work = || {
            let line = self.live.line(&scenario.name, is_verbose);
            self.runtime.block_on(self.runner.run(scenario, &|doing| line.update(&doing)))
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
        self.runtime.block_on(async { self.runner.pool.empty().await.and(tidy(self.engine.as_ref()).await) })
    }
}

/// A leftover that will not go says nothing about this run's charts, so it is only remarked on.
async fn tidy(engine: Option<&Engine>) -> Result<()> {
    let failures = sweep(engine, false).await?.into_iter().filter_map(Result::err);
    super::remark(&failures.map(|failure| format!("left behind: {failure}")).collect::<Vec<_>>());
    Ok(())
}
