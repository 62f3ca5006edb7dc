//! Runs scenarios: provisions a cluster, takes the steps, and records all that happens.

mod advice;
mod canary;
mod clock;
mod collect;
mod conceal;
mod definitions;
mod drive;
mod header;
mod perturb;
mod prerequisites;
pub mod preview;
mod recorder;
mod refresh;
mod render_errors;
mod renders;
mod session;
mod slots;
mod stage;
mod steps;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;

pub use slots::default_jobs;

use crate::argocd::Installation;
use crate::cluster::{self, Cluster, ClusterSpec, Pool, RunFolder};
use crate::error::{AtPath, Error, Result};
use crate::history::Entry;
use crate::judge::Outcome;
use crate::model::{Activity, Provider, Verdict};
use crate::scenario::Scenario;
use crate::sources::{Repository, Sources, helm::Helm};
use crate::toolchain::{ImageSource, Toolchain};
use crate::workspace::{self, MirrorList};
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
    pub pool: Pool,
    /// Set when a scenario's input turned out to be unusable.
    pub met_bad_input: AtomicBool,
}

/// How one run of a scenario departs from the plain one.
struct Variant {
    seed: Option<u32>,
    rewrite: Option<advice::Rewrite>,
    notes: Vec<String>,
    snapshots: Snapshots,
}

/// The subject's commits. Rendered manifests name them, so the trial of advice needs those of the run that
/// failed, even if the working tree has changed since.
#[derive(Clone, Default)]
struct Snapshots(Arc<tokio::sync::OnceCell<(RunFolder, Arc<Repository>)>>);

impl Snapshots {
    async fn repository(&self) -> Result<Arc<Repository>> {
        let create = || async {
            let folder = RunFolder::new()?;
            let repository = Repository::create(folder.join("subject.git")).await?;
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
    pub async fn run(&self, scenario: &Scenario, status: Status<'_>) -> Outcome {
        let name = folder_name(&scenario.name);
        let folder = self.out.join(&name);
        status(Activity::Queued);
        let slot = self.interruptible(slots::take(&self.toolchain.cache, self.provider, self.jobs)).await;
        let mut recorder = match slot {
            Ok(_held) => self.attempts(scenario, &folder, status).await,
            Err(error) => Recorder::open(scenario, self.provider, None, &folder).failed(&error),
        };
        recorder.record(Entry::End);
        let outcome = Outcome { folder: name, ..recorder.judge.outcome() };
        tracing::info!(verdict = ?outcome.verdict, "the scenario has ended");
        outcome
    }

    async fn interruptible<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.interrupted.run_until_cancelled(work).await;
        // Ctrl-C also reaches our helper programs, whose failures are then beside the point.
        outcome.filter(|_| !self.interrupted.is_cancelled()).unwrap_or(Err(Error::Interrupted))
    }

    /// The plain run, then those that `perturb` and `verifyAdvice` ask for.
    async fn attempts(&self, scenario: &Scenario, folder: &Path, status: Status<'_>) -> Recorder {
        let snapshots = Snapshots::default();
        let variant = |seed, notes| Variant { seed, notes, rewrite: None, snapshots: snapshots.clone() };
        let mut recorder = self.attempt(scenario, folder, variant(scenario.options.judging.seed, Vec::new()), status).await;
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
        if scenario.options.judging.verify_advice == Some(true) && recorder.verdict_so_far() == Verdict::Fail {
            let entry = self.try_advice(scenario, folder, &recorder, snapshots, status).await;
            recorder.record(entry);
        }
        recorder
    }

    async fn attempt(&self, scenario: &Scenario, folder: &Path, variant: Variant, status: Status<'_>) -> Recorder {
        let mut recorder = Recorder::open(scenario, self.provider, variant.seed, folder);
        variant.notes.iter().for_each(|note| recorder.record(Entry::Note(note.clone())));
        match self.conduct(scenario, folder, &variant, &mut recorder, status).await {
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
        variant: &Variant,
        recorder: &mut Recorder,
        status: Status<'_>,
    ) -> Result<()> {
        recorder.check()?;
        status(Activity::Rendering);
        let scratch = RunFolder::new()?;
        let (fetched, fetches) = tokio::sync::mpsc::unbounded_channel();
        let prepare = async {
            let helm = Helm {
                program: self.toolchain.program("helm", scenario.versions).await?,
                kubernetes: scenario.versions.kubernetes.version.clone(),
            };
            let subject = variant.snapshots.repository().await?;
            let sources = Sources::new(scratch.join("sources"), subject, helm, scenario.mode.disconnected, fetched)?;
            let mirror = scenario.options.cluster.mirror_list.as_deref().map(MirrorList::read).transpose()?.unwrap_or_default();
            for alias in &scenario.options.subject.repo_aliases {
                let (url, path) = workspace::parse_alias(alias)?;
                sources.alias(url, &path).await?;
            }
            sources.serve_charts(crate::model::CHARTS_URL, scenario.options.cluster.mirror_charts.clone());
            sources.mirror(&mirror).await?;
            let stage = stage::Stage::new(scenario, sources.clone(), scratch.path(), variant.rewrite.as_ref(), recorder).await?;
            Ok((sources, mirror, stage, Installation::new(scenario).await?))
        };
        let (sources, mirror, Some(stage), argocd) = self.interruptible(prepare).await? else { return Ok(()) };
        let spec = ClusterSpec {
            scenario,
            argocd: &argocd,
            sources: &sources,
            toolchain: &self.toolchain,
            provider: self.provider,
            images: self.images,
            mirrored: &mirror.images,
            pulls_from_mirror: stage.uses_the_registry,
        };
        recorder.record(Entry::Mirror(spec.available_images()));
        status(Activity::Provisioning);
        let mut cluster = self.interruptible(cluster::start(&spec, &self.pool)).await?;
        let steps = async {
            Session::open(&spec, cluster.as_mut(), recorder, fetches, variant.seed, status).await?.take_steps(&stage).await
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
            cluster.keep()
        } else {
            cluster.release(&self.pool, outcome.is_ok()).await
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
        let (version, dashboard) = (&scenario.versions.argocd.version, cluster.dashboard_command());
        let lines = [
            "the cluster is kept:".into(),
            format!("export KUBECONFIG={export}"),
            format!("Argo CD's own UI, with the argocd program of its v{version} release on PATH: {dashboard}"),
            "remove it with: syncproof clean --kept".into(),
        ];
        Ok(lines.join("\n  "))
    }
}
