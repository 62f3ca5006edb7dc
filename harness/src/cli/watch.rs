//! `--watch`: judges each save, on a cluster that has started meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::{cell::RefCell, path::Path, path::PathBuf, pin::Pin, time::Instant};

use futures::future::{LocalBoxFuture, MaybeDone, join_all, maybe_done};
use futures::{FutureExt, StreamExt, stream};
use serde_json::Value;

use super::{Choice, Execution, Settings, review::may_have_children};
use crate::error::{Error, Result};
use crate::files;
use crate::judge::Outcome;
use crate::report::{Report, inert, terminal};
use crate::runner::{Runner, Standby};
use crate::scenario::Scenario;
use crate::suite::Expansion;
use crate::workspace::{git, saves::Saves, with_dependencies};

/// The options whose files are read only once a run has begun.
const READ_LATE: [&str; 4] = ["subject", "values", "upgradeFrom", "upgradeFromValues"];

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Watching {
    /// Judge again after each save, until Ctrl-C
    #[arg(long, conflicts_with_all = ["keep", "fix", "rerun_failed"])]
    pub watch: bool,
}

/// The files and folders that a value names, also after the `=` of `URL=PATH`.
fn named_paths(value: &Value) -> Vec<PathBuf> {
    match value {
        Value::String(text) => {
            let words = [text.as_str(), text.rsplit('=').next().unwrap_or_default()];
            words
                .into_iter()
                .filter_map(|word| Path::new(word).canonicalize().ok())
                .filter(|path| !files::is_stream(path))
                .collect()
        }
        Value::Array(items) => items.iter().flat_map(named_paths).collect(),
        Value::Object(fields) => {
            let is_text = |key: &str| ["set", "rootSpec", "patch", "has", "simulate", "run", "namespace", "name"].contains(&key);
            fields.iter().filter(|(key, _)| !is_text(key)).flat_map(|(_, inner)| named_paths(inner)).collect()
        }
        _ => Vec::new(),
    }
}

/// All that can change the scenario's result.
fn places_of(scenario: &Scenario) -> Vec<PathBuf> {
    let subject = scenario.subject.path().into_iter().flat_map(with_dependencies);
    let repository = scenario
        .subject
        .path()
        .filter(|_| may_have_children(&scenario.subject))
        .map(|path| git::top_level(git::folder_of(path)).unwrap_or(git::folder_of(path).into()));
    subject.chain(repository).chain(named_paths(&serde_json::json!(scenario.options))).collect()
}

/// A cluster that is starting, or has started, for a scenario's next run.
struct Waiting<'a> {
    scenario: Scenario,
    standby: MaybeDone<LocalBoxFuture<'a, Option<Standby>>>,
}

impl<'a> Waiting<'a> {
    fn start(runner: &'a Runner, scenario: Scenario) -> Self {
        let own = scenario.clone();
        Self { scenario, standby: maybe_done(async move { runner.stand_by(&own).await }.boxed_local()) }
    }

    /// Whether a cluster that started now would be the same.
    fn still_fits(&self, scenarios: &[Scenario], saved: &BTreeSet<PathBuf>) -> bool {
        let mut options = serde_json::json!(self.scenario.options);
        options.as_object_mut().into_iter().for_each(|all| all.retain(|key, _| !READ_LATE.contains(&key.as_str())));
        let own = format!("{:?}", self.scenario);
        scenarios.iter().any(|scenario| format!("{scenario:?}") == own)
            && !named_paths(&options).iter().any(|it| saved.contains(it))
    }

    async fn take(mut self) -> Option<Standby> {
        (&mut self.standby).await;
        Pin::new(&mut self.standby).take_output().flatten()
    }
}

struct Watch<'a> {
    execution: &'a Execution,
    settings: &'a Settings,
    waiting: RefCell<BTreeMap<String, Waiting<'a>>>,
    /// The last result of each scenario.
    earlier: RefCell<BTreeMap<String, Outcome>>,
}

impl Watch<'_> {
    /// `None` if a newer save has outdated it.
    async fn judge(&self, scenario: &Scenario, since: Instant) -> Option<Outcome> {
        let (runner, scenario) = (&self.execution.runner, &self.execution.fitted(scenario));
        let (line, attention) = (self.execution.live.line(&scenario.name, false), runner.attention());
        let status = |doing| line.update(&doing);
        let is_starting = self.waiting.borrow().get(&scenario.name).is_some_and(|it| matches!(it.standby, MaybeDone::Future(_)));
        // A template error must not wait for a cluster.
        let refused = if is_starting { runner.refusal(scenario).await } else { None };
        let outcome = match refused {
            Some(outcome) => outcome,
            None => {
                let mut waiting = self.waiting.borrow_mut().remove(&scenario.name);
                if let Some(starting) = &mut waiting
                    && attention.run_until_cancelled(&mut starting.standby).await.is_none()
                {
                    self.waiting.borrow_mut().extend(waiting.map(|it| (scenario.name.clone(), it)));
                    return None;
                }
                let standby = futures::future::OptionFuture::from(waiting.map(Waiting::take)).await.flatten();
                runner.run(scenario, standby, &status).await
            }
        };
        if attention.is_cancelled() {
            return None;
        }
        let earlier = self.earlier.borrow_mut().insert(outcome.name.clone(), outcome.clone());
        let mut shown = outcome.clone();
        shown.seconds.total = since.elapsed().as_secs_f64();
        self.execution.live.print(&(terminal::headline(&shown) + &terminal::changes(earlier.as_ref(), &outcome)));
        Some(outcome)
    }

    async fn judge_all(&self, scenarios: &[Scenario], since: Instant) -> Result<Report> {
        let mut report = Report::default();
        report.not_run = scenarios.iter().map(|scenario| scenario.name.clone()).collect();
        // An earlier save's pass must not stand for this one.
        self.settings.out.iter().try_for_each(|out| report.write(out))?;
        let outcomes = stream::iter(scenarios).map(|it| self.judge(it, since)).buffer_unordered(self.execution.runner.jobs);
        outcomes.collect::<Vec<_>>().await.into_iter().flatten().for_each(|outcome| report.add(outcome));
        self.settings.out.iter().try_for_each(|out| report.write(out)).map(|()| report)
    }

    /// Starts clusters for the next round, until a save comes.
    async fn await_save(&self, scenarios: &[Scenario], saves: &mut Saves) -> Result<BTreeSet<PathBuf>> {
        let (runner, mut waiting) = (&self.execution.runner, self.waiting.take());
        for scenario in scenarios.iter().take(runner.jobs) {
            waiting.entry(scenario.name.clone()).or_insert_with(|| Waiting::start(runner, self.execution.fitted(scenario)));
        }
        let starting = async {
            join_all(waiting.values_mut().map(|waiting| &mut waiting.standby)).await;
            super::remark(&["ready for the next save".into()]);
            runner.interrupted.cancelled().await;
        };
        let saved = tokio::select! {
            saved = saves.next() => saved,
            () = starting => Err(Error::Interrupted),
        };
        self.waiting.replace(waiting);
        saved
    }

    async fn dismiss(&self, is_wanted: impl Fn(&Waiting) -> bool) -> Result<()> {
        let unwanted: Vec<_> = self.waiting.borrow_mut().extract_if(.., |_, waiting| !is_wanted(waiting)).collect();
        for standby in join_all(unwanted.into_iter().map(|(_, waiting)| waiting.take())).await.into_iter().flatten() {
            self.execution.runner.dismiss(standby).await?;
        }
        Ok(())
    }

    /// Ends only with an error. `code` is kept at the exit code for the files as they are.
    async fn rounds(&self, plan: &dyn Fn() -> Result<Vec<Scenario>>, places: &[PathBuf], code: &mut u8) -> Result<()> {
        let (runner, mut saves) = (&self.execution.runner, Saves::new()?);
        let (mut scenarios, mut saved) = (Vec::new(), BTreeSet::new());
        loop {
            let since = Instant::now();
            *code = 3;
            let names: Vec<_> = saved.iter().map(|path: &PathBuf| files::for_display(path)).collect();
            names.first().inspect(|_| self.execution.live.print(&format!("\nsaved {}\n", inert(&crate::judge::some_of(&names)))));
            let mut newer = None;
            match plan() {
                Ok(planned) => {
                    scenarios = planned;
                    saves.follow(scenarios.iter().flat_map(places_of).chain(places.iter().cloned()).collect())?;
                    let fitted: Vec<_> = scenarios.iter().map(|scenario| self.execution.fitted(scenario)).collect();
                    self.dismiss(|waiting| waiting.still_fits(&fitted, &saved)).await?;
                    let (attention, mut judging) = (runner.renew_attention(), std::pin::pin!(self.judge_all(&scenarios, since)));
                    tokio::select! {
                        report = &mut judging => {
                            let report = report?;
                            *code = report.exit_code();
                            self.execution.live.print(&format!("{}\n", report.tally()));
                        }
                        saved = saves.next() => {
                            attention.cancel();
                            newer = Some(judging.await.and(saved)?);
                            self.execution.live.print("cancelled, for a newer save\n");
                        }
                    }
                }
                Err(error) => {
                    *code = 2;
                    self.settings.out.iter().try_for_each(|out| Report::refusing(&error).write(out))?;
                    super::remark(&[format!("syncproof: {error}")]);
                }
            }
            saved = match newer {
                Some(saved) => saved,
                None => self.await_save(&scenarios, &mut saves).await?,
            };
        }
    }
}

/// `places` are followed besides those of the scenarios.
pub fn run(
    expand: &(dyn Fn() -> Result<Expansion> + Sync),
    places: &[PathBuf],
    choice: &Choice,
    settings: &Settings,
) -> Result<u8> {
    let plan = || Ok(settings.prepare(choice, super::run::with_reruns(expand()?.scenarios))?.0);
    let places: Vec<_> = places.iter().filter_map(|place| place.canonicalize().ok()).collect();
    let (execution, mut code) = (Execution::start(settings, &plan()?)?, 3);
    let ended = execution.block_on(|| async {
        let watch = Watch { execution: &execution, settings, waiting: Default::default(), earlier: Default::default() };
        let ended = watch.rounds(&plan, &places, &mut code).await;
        // Also ends the start of any cluster.
        execution.runner.interrupted.cancel();
        watch.dismiss(|_| false).await.and(ended)
    });
    match execution.clean_up().and(ended) {
        Err(Error::Interrupted) | Ok(()) => Ok(code),
        Err(error) => Err(error),
    }
}
