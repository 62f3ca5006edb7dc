//! What each step does to the cluster. What it then waits for, and finds, is the judge's business.

use serde_json::{Value, json};

use super::Session;
use super::stage::{Stage, Version};
use crate::argocd::CASCADE;
use crate::error::{Error, Refusal, Result};
use crate::history::{Entry, StepInfo};
use crate::judge::absent_fields;
use crate::model::{Activity, App, Edit, Json, Key, Object, SYNCER, Step};
use crate::scenario::Subject;

impl Session<'_> {
    pub async fn take_steps(&mut self, stage: &Stage<'_>) -> Result<()> {
        let scenario = self.spec.scenario;
        if let Err(reason) = self.install_prerequisites(&stage.placeholders()).await? {
            self.recorder.record(Entry::Undecided(reason));
            return Ok(());
        }
        self.add_given_clusters().await?;
        self.begin_perturbation().await?;
        let mut version = stage.previous.as_ref().unwrap_or(&stage.candidate);
        for (index, step) in scenario.steps.iter().enumerate() {
            if scenario.implied_resync() == Some(index) && !self.recorder.judge.is_worth_syncing_again() {
                self.recorder.record(Entry::StepSkipped(index));
                continue;
            }
            (self.status)(Activity::Step { name: step.name(), awaiting: None });
            let soak = if *step == Step::Settle { self.world().header.soak } else { 0 };
            self.recorder.record(Entry::StepStarted(StepInfo { index, bound: scenario.timeout().as_millis() as u64 + soak }));
            if *step == Step::Upgrade {
                version = &stage.candidate;
            }
            if let Err(entry) = self.act(step, stage, version).await? {
                self.recorder.record(entry);
                return Ok(());
            }
            self.drive().await?;
            self.collect_evidence(version).await?;
            self.explain_renders();
            self.recorder.record(Entry::StepEnded);
            if !self.recorder.judge.may_continue() {
                return Ok(());
            }
        }
        self.end_perturbation();
        self.account_for_clusters();
        self.account_for_aliases()?;
        Ok(())
    }

    /// `Ok(Err(entry))` when the step cannot be taken; the entry says why.
    async fn act(&mut self, step: &Step, stage: &Stage<'_>, version: &Version) -> Result<Result<(), Entry>> {
        match step {
            Step::Install | Step::Upgrade => return self.deploy(stage, version, *step == Step::Upgrade).await,
            Step::Edit(edit) => return Ok(self.edit(edit).await?.map_err(Entry::Undecided)),
            Step::Apply(path) => {
                let applied = self.apply_as_administrator(stage.placeholders().read_objects(path)?).await?;
                match applied {
                    Ok(keys) => self.recorder.record(Entry::Administered(keys)),
                    Err(why) => return Ok(Err(Entry::Undecided(format!("the `apply` step failed: {why}")))),
                }
            }
            Step::Settle => self.refresh("hard").await?,
            Step::Resync => self.on_each_cluster(async |session| session.resync().await).await?,
            Step::Terminate => self.on_each_cluster(async |session| session.terminate().await).await?,
            Step::Run(script) => self.run_command(script).await?,
            Step::HelmTest => self.run_helm_tests().await?,
            Step::Delete => self.delete().await?,
            Step::Mirror(charts) => self.spec.sources.serve_charts(crate::model::CHARTS_URL, charts.clone()),
            Step::Assert(_) => {
                let served = self.others.iter().chain([&self.site]).map(|site| site.api.discover());
                let kinds =
                    futures::future::try_join_all(served).await?.into_iter().flatten().map(|resource| resource.kind).collect();
                self.recorder.record(Entry::Kinds(kinds));
            }
        }
        Ok(Ok(()))
    }

    async fn deploy(&mut self, stage: &Stage<'_>, version: &Version, is_upgrade: bool) -> Result<Result<(), Entry>> {
        let release = stage.publish(version).await?;
        self.reserve_left_out().await?;
        let commit = stage.placeholders().revision;
        if crate::model::is_commit(&commit) {
            self.recorder.record(Entry::Served { locations: self.spec.sources.subject_locations(), commit });
        }
        let project = release.application.text("/spec/project");
        let rejected = |origin: &str, object: &Object, refusal: Refusal| {
            Error::input(format!("{origin}{} was rejected: {}", object.key(), refusal.message))
        };
        let given = release.projects.iter().map(|(_, object)| object);
        if !self.world().objects.of_kind(crate::model::ARGO, "AppProject").chain(given).any(|known| known.name() == project) {
            let open = self.spec.argocd.open_project(project).into();
            self.site.api.try_put(&open).await?.map_err(|refusal| rejected("the root's ", &open, refusal))?;
            self.recorder.record(Entry::Note(format!(
                "the AppProject {project} was not given, so one that allows everything stood in; see --project"
            )));
        }
        for (file, object) in &release.projects {
            self.site.api.try_put(object).await?.map_err(|refusal| rejected(&format!("{file}: "), object, refusal))?;
        }
        let is_patched = self.spec.scenario.options.subject.root_spec.is_some();
        let root = match self.site.api.try_put(&release.application).await? {
            Ok(root) => root,
            // Any other root is made from the user's options, and not from the subject.
            Err(refusal) if refusal.code == 422 && matches!(version.subject, Subject::Application(_)) && !is_patched => {
                self.recorder.record(Entry::Target { root: release.application.key(), revision: None });
                return Ok(Err(Entry::RenderFailed(refusal.message)));
            }
            Err(refusal) => {
                return Err(rejected(if is_patched { "with --root-spec, " } else { "" }, &release.application, refusal));
            }
        };
        let spec_of = |application: &Object| json!({"spec": application["spec"]});
        for dropped in absent_fields(&spec_of(&release.application), &spec_of(&root)) {
            let (field, version) = (dropped.field(), self.spec.scenario.argocd_version());
            let why = format!(
                "Argo CD {version} knows no {field} in an Application, so that setting had no effect. Check its spelling"
            );
            self.recorder.record(Entry::Undecided(why));
        }
        self.recorder.record(Entry::Target { root: root.key(), revision: release.revision });
        self.await_echo(&root).await?;
        if is_upgrade {
            // As a Git or registry webhook would: branches have moved, and the mirror may have changed.
            self.on_each_cluster(async |session| session.refresh_sets().await).await?;
            let reads_charts = self.world().apps().flat_map(App::sources).any(|source| source.has("/chart"));
            self.refresh(if reads_charts { "hard" } else { "normal" }).await?;
        }
        if !App(&root).is_automated() && App(&root).dry_source().is_none() {
            self.start_sync(&root.key(), false).await?;
        }
        Ok(Ok(()))
    }

    /// A full sync with the Application's own options, and the retries that an automated one gets.
    pub(super) async fn start_sync(&mut self, key: &Key, must_prune: bool) -> Result<()> {
        self.poll_until("a running sync", |session| session.world().objects.get(key).is_none_or(|app| !App(app).has_operation()))
            .await?;
        let Some(policy) = self.world().objects.get(key).map(|app| app.at("/spec/syncPolicy").clone()) else { return Ok(()) };
        let prune = must_prune || policy.is_true("/automated/prune");
        let sync = json!({"prune": prune, "syncOptions": policy["syncOptions"], "resources": null});
        let retry = Some(policy["retry"].clone()).filter(|retry| !retry.is_null()).unwrap_or(json!({"limit": 5}));
        let operation = json!({"initiatedBy": {"username": SYNCER}, "sync": sync, "retry": retry});
        self.amend_application(key, &json!({"operation": operation, "status": {"operationState": null}})).await
    }

    fn apps_where(&self, test: impl Fn(&App) -> bool) -> Vec<Key> {
        self.world().held_apps().filter(test).map(|app| app.0.key()).collect()
    }

    async fn resync(&mut self) -> Result<()> {
        for key in self.apps_where(|app| !app.has_operation()) {
            self.start_sync(&key, false).await?;
        }
        Ok(())
    }

    async fn terminate(&mut self) -> Result<()> {
        for key in self.apps_where(|app| app.phase() == "Running") {
            let written = self.site.api.patch(&key, "", &json!({"status": {"operationState": {"phase": "Terminating"}}})).await?;
            self.await_echo(&written).await?;
        }
        Ok(())
    }

    async fn delete(&mut self) -> Result<()> {
        let key = self.world().root.clone();
        let root = self.site.api.get(&key).await?;
        if !root.texts("/metadata/finalizers").any(|finalizer| finalizer.starts_with(CASCADE)) {
            let finalizers: Vec<_> = root.texts("/metadata/finalizers").chain([CASCADE]).collect();
            self.site.api.patch(&key, "", &json!({"metadata": {"finalizers": finalizers}})).await?;
        }
        self.site.api.delete(&key, json!({})).await
    }

    async fn edit(&mut self, edit: &Edit) -> Result<Result<(), String>> {
        let matching = self.find_objects(&edit.object);
        let [(cluster, key)] = matching.as_slice() else {
            return Ok(Err(format!("the `edit` step needs one object called {}, and there are {}", edit.object, matching.len())));
        };
        let hub = self.visit(cluster);
        let edited = self.edit_here(key, &edit.patch).await?;
        self.visit(&hub);
        if edited.is_ok() {
            self.refresh("hard").await?;
        }
        Ok(edited)
    }

    async fn edit_here(&mut self, key: &Key, patch: &Value) -> Result<Result<(), String>> {
        let written = match self.site.api.try_patch(key, "", patch).await? {
            Ok(written) => written,
            Err(refusal) => return Ok(Err(format!("the edit of {key} was rejected: {}", refusal.message))),
        };
        self.recorder.record(Entry::Edited { key: key.clone(), version: written.version() });
        // A controller that ignored the edit gets a second reason to reconcile, and Argo CD a third.
        let nudge: Value = json!({"metadata": {"annotations": {"syncproof.test/reconcile": written.version().to_string()}}});
        let _ = self.site.api.try_patch(key, "", &nudge).await?;
        Ok(Ok(()))
    }
}
