//! Runs scenarios: provisions a cluster, takes the steps, and records all that happens.

mod advice;
mod canary;
mod clock;
mod collect;
mod commands;
mod conceal;
mod definitions;
mod drive;
mod foresight;
mod header;
mod helm_tests;
mod left_out;
mod owner;
mod perturb;
mod prerequisites;
pub mod preview;
mod recorder;
mod refresh;
mod render_errors;
mod renders;
mod session;
mod site;
mod slots;
mod spokes;
mod stage;
mod standby;
mod steps;
pub mod surveyor;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;

pub use slots::default_jobs;
pub use standby::Standby;

use crate::argocd::Installation;
use crate::cluster::{self, Cluster, ClusterSpec, Pool, RunFolder};
use crate::error::{AtPath, Error, Result};
use crate::history::Entry;
use crate::judge::Outcome;
use crate::model::{Activity, Provider, Verdict};
use crate::scenario::Scenario;
use crate::sources::Repository;
use crate::toolchain::{ImageSource, Toolchain};
use crate::workspace::{self, output::ADVICE_FOLDER};
use crate::{digest, files, standins};
use recorder::Recorder;
use session::Session;

/// Told what a scenario is doing, whenever that changes.
pub type Status<'a> = &'a dyn Fn(Activity);

pub struct Runner {
    pub toolchain: Toolchain,
    pub provider: Provider,
    pub images: ImageSource,
    pub jobs: usize,
    pub keep: bool,
    /// Each scenario gets a folder in here.
    pub out: PathBuf,
    pub interrupted: CancellationToken,
    /// Cancelled with `interrupted`, and also when a newer save outdates the scenarios that are running.
    pub attention: std::sync::Mutex<CancellationToken>,
    pub pool: Pool,
    /// Set when a scenario's input turned out to be unusable.
    pub met_bad_input: AtomicBool,
}

/// How one run of a scenario departs from the plain one.
#[derive(Default)]
struct Variant {
    seed: Option<u32>,
    rewrite: Option<advice::Rewrite>,
    notes: Vec<String>,
    snapshots: Snapshots,
    standby: Option<Standby>,
    only_renders: bool,
}

/// The subject's commits. Rendered manifests name them, so the trial of advice needs those of the run that
/// failed, even if the working tree has changed since.
#[derive(Clone, Default)]
struct Snapshots(Arc<tokio::sync::OnceCell<(RunFolder, Arc<Repository>)>>);

impl Snapshots {
    async fn repository(&self, scenario: &Scenario) -> Result<Arc<Repository>> {
        let create = || async {
            let folder = RunFolder::new()?;
            let repository = Repository::create(folder.join("subject.git")).await?.with(scenario.overlay.clone());
            Ok((folder, Arc::new(repository)))
        };
        self.0.get_or_try_init(create).await.map(|(_, repository)| repository.clone())
    }
}

/// A name that is safe as a folder, and still unique.
fn folder_name(scenario: &str) -> String {
    let safe: String = scenario
        .replace("::", "_")
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() || "+-._".contains(c) { c } else { '-' })
        .take(120)
        .collect();
    format!("{}-{}", safe.trim_start_matches('.'), &digest::short(scenario)[..6])
}

impl Runner {
    #[tracing::instrument(name = "scenario", skip_all, fields(name = %scenario.name))]
    pub async fn run(&self, scenario: &Scenario, standby: Option<Standby>, status: Status<'_>) -> Outcome {
        let name = folder_name(&scenario.name);
        let folder = if scenario.overlay.is_some() { self.out.join(&name).join(ADVICE_FOLDER) } else { self.out.join(&name) };
        status(Activity::Queued);
        let slot = self.interruptible(slots::take(&self.toolchain.cache, self.provider, self.jobs)).await;
        let mut recorder = match slot {
            Ok(_held) => self.attempts(scenario, &folder, standby, status).await,
            Err(error) => Recorder::open(scenario, self.provider, None, &folder).failed(&error),
        };
        recorder.record(Entry::End);
        let outcome = Outcome { folder: name, ..recorder.judge.outcome() };
        tracing::info!(verdict = ?outcome.verdict, "the scenario has ended");
        outcome
    }

    /// The outcome, if Helm refuses the chart. No cluster starts.
    pub async fn refusal(&self, scenario: &Scenario) -> Option<Outcome> {
        let (name, variant) = (folder_name(&scenario.name), Variant { only_renders: true, ..Variant::default() });
        let mut recorder = self.attempt(scenario, &self.out.join(&name), variant, &|_| ()).await;
        recorder.record(Entry::End);
        Some(Outcome { folder: name, ..recorder.judge.outcome() }).filter(|outcome| outcome.verdict == Verdict::Fail)
    }

    pub fn attention(&self) -> CancellationToken {
        self.attention.lock().unwrap_or_else(std::sync::PoisonError::into_inner).clone()
    }

    /// For the scenarios that start from now on.
    pub fn renew_attention(&self) -> CancellationToken {
        *self.attention.lock().unwrap_or_else(std::sync::PoisonError::into_inner) = self.interrupted.child_token();
        self.attention()
    }

    async fn interruptible<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.attention().run_until_cancelled(work).await;
        // Ctrl-C also reaches our helper programs, whose failures are then beside the point.
        outcome.filter(|_| !self.interrupted.is_cancelled()).unwrap_or(Err(Error::Interrupted))
    }

    /// The plain run, then those that `perturb` and `verifyAdvice` ask for.
    async fn attempts(&self, scenario: &Scenario, folder: &Path, standby: Option<Standby>, status: Status<'_>) -> Recorder {
        let snapshots = standby.as_ref().map(|standby| standby.snapshots.clone()).unwrap_or_default();
        let variant = |seed, notes| Variant { seed, notes, snapshots: snapshots.clone(), ..Variant::default() };
        let plain = Variant { standby, ..variant(scenario.options.judging.seed, Vec::new()) };
        let mut recorder = self.attempt(scenario, folder, plain, status).await;
        let perturbs = scenario.options.judging.perturb == Some(true) && scenario.options.judging.seed.is_none();
        let mut notes = Vec::new();
        let workloads = if perturbs { perturb::workloads(recorder.judge.world()) } else { Vec::new() };
        if perturbs && workloads.is_empty() && recorder.verdict_so_far() == Verdict::Pass {
            recorder.record(Entry::Note(perturb::NOTHING_TO_HOLD.into()));
        }
        for workload in workloads {
            if recorder.verdict_so_far() != Verdict::Pass {
                break;
            }
            let seed = standins::seed_for(&workload);
            tracing::info!(%workload, seed, "running again with a workload held back");
            // Each run replaces the history of the one before, so the stored one is the one that decided.
            recorder = self.attempt(scenario, folder, variant(Some(seed), notes.clone()), status).await;
            notes.push(format!("passed with {workload} held back (--seed {seed})"));
        }
        if scenario.options.judging.verify_advice == Some(true)
            && scenario.overlay.is_none()
            && recorder.verdict_so_far() == Verdict::Fail
        {
            let entry = self.try_advice(scenario, folder, &recorder, snapshots, status).await;
            recorder.record(entry);
        }
        recorder
    }

    async fn attempt(&self, scenario: &Scenario, folder: &Path, mut variant: Variant, status: Status<'_>) -> Recorder {
        let mut recorder = Recorder::open(scenario, self.provider, variant.seed, folder);
        variant.notes.iter().for_each(|note| recorder.record(Entry::Note(note.clone())));
        let outcome = self.conduct(scenario, folder, &mut variant, &mut recorder, status).await;
        // Not interruptible: it is the user's cluster.
        let others = self.pool.take_back(false).await.map(|others| {
            let note =
                format!("these came during the run, are not known to be ours, and stay: {}", crate::judge::some_of(&others));
            others.first().into_iter().for_each(|_| recorder.record(Entry::Note(note.clone())));
        });
        match others.and(outcome) {
            Ok(()) => recorder,
            Err(error) => {
                self.met_bad_input.fetch_or(matches!(error, Error::Input(_)), Ordering::Relaxed);
                recorder.failed(&error)
            }
        }
    }

    async fn conduct(
        &self,
        scenario: &Scenario,
        folder: &Path,
        variant: &mut Variant,
        recorder: &mut Recorder,
        status: Status<'_>,
    ) -> Result<()> {
        recorder.check()?;
        status(Activity::Rendering);
        let (ground, fetches, waiting, installed) = match variant.standby.take() {
            Some(Standby { ground, fetches, cluster, argocd, .. }) => (ground, fetches, Some(cluster), Some(argocd)),
            None => self
                .interruptible(self.ground(scenario, &variant.snapshots))
                .await
                .map(|(ground, fetches)| (ground, fetches, None, None))?,
        };
        let sources = &ground.sources;
        let prepare = async {
            let borrowing = scenario.versions.argocd.borrowing_note(scenario.options.argocd.manifests.is_some());
            borrowing.into_iter().for_each(|note| recorder.record(Entry::Note(note)));
            for alias in &scenario.options.subject.repo_aliases {
                let (url, path) = workspace::parse_alias(alias)?;
                sources.alias(url, &path).await?;
            }
            sources.serve_charts(crate::model::CHARTS_URL, scenario.options.cluster.mirror_charts.clone());
            sources.mirror(&ground.mirror).await?;
            let stage =
                stage::Stage::new(scenario, sources.clone(), ground.scratch.path(), variant.rewrite.as_ref(), recorder).await?;
            // After the preview, which tells what to hide in the record of a failure.
            let argocd = match installed {
                Some(argocd) => argocd,
                None => Installation::new(&self.toolchain, scenario).await?,
            };
            Ok(stage.map(|stage| (stage, argocd)))
        };
        let (stage, argocd) = match self.interruptible(prepare).await {
            Ok(Some(prepared)) if !variant.only_renders => prepared,
            outcome => {
                let released = futures::future::OptionFuture::from(waiting.map(|cluster| cluster.release(&self.pool, true)));
                return released.await.transpose().and(outcome).map(drop);
            }
        };
        let foreseen = foresight::text_of(scenario, &stage).filter(|_| waiting.is_none());
        let spec = ClusterSpec {
            pulls_from_mirror: stage.uses_the_registry,
            foreseen: foreseen.as_deref(),
            ..self.spec(scenario, &ground, &argocd)
        };
        recorder.record(Entry::Mirror(spec.available_images()));
        status(Activity::Provisioning);
        let mut cluster = match waiting {
            Some(cluster) => cluster,
            None => self.interruptible(cluster::start(&spec, &self.pool)).await?,
        };
        let steps = async {
            let on_spokes = argocd.on_a_spoke();
            let mut session = Session::open(&spec, &on_spokes, cluster.as_mut(), recorder, fetches, variant.seed, status).await?;
            let outcome = session.take_steps(&stage).await;
            session.blame_dead_spoke(outcome).await
        };
        let outcome = match self.interruptible(steps).await {
            Err(error @ (Error::Action { .. } | Error::Connection { .. } | Error::Refused { .. })) => {
                Err(cluster.dead_part().await.unwrap_or(error))
            }
            outcome => outcome,
        };

        status(Activity::CleaningUp);
        let logs = if outcome.is_err() || recorder.verdict_so_far() != Verdict::Pass { cluster.logs().await } else { Vec::new() };
        let saved = logs.iter().try_for_each(|(name, log)| files::write(&folder.join(name), recorder.redactor.text(log)));
        let released = if self.keep && !self.interrupted.is_cancelled() {
            recorder.record(Entry::Note(self.how_to_look(scenario, cluster.as_ref())?));
            let retired = standins::retire(cluster.api()).await;
            cluster.keep().and(retired).and(self.pool.take_back(true).await.map(drop))
        } else {
            cluster.release(&self.pool, matches!(outcome, Ok(()) | Err(Error::Interrupted))).await
        };
        outcome.and(saved).and(released)
    }

    fn how_to_look(&self, scenario: &Scenario, cluster: &dyn Cluster) -> Result<String> {
        let kubeconfig = &cluster.kubeconfig();
        let mut config: serde_json::Value =
            crate::yaml::parse("kubeconfig", &std::fs::read_to_string(kubeconfig).at(kubeconfig)?)?;
        // The Argo CD command line finds its instance through the context's namespace.
        config["contexts"][0]["context"]["namespace"] = scenario.argocd_namespace().into();
        files::write(kubeconfig, crate::yaml::to_string(&config))?;
        let export = crate::command::shell_words([kubeconfig.to_string_lossy()]);
        let (version, dashboard) = (scenario.argocd_version(), cluster.dashboard_command());
        let lines = [
            "the cluster is kept:".into(),
            format!("export KUBECONFIG={export}"),
            format!("Argo CD's own UI, with the argocd program of its v{version} release on PATH: {dashboard}"),
            format!("remove it with: {}", cluster.cleaning_command()),
        ];
        Ok(lines.join("\n  "))
    }
}
