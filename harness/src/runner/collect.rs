//! The evidence that no watch delivers, gathered at the end of a step.

use http::Method;

use super::{Session, preview, stage::Version};
use crate::error::Result;
use crate::history::Entry;
use crate::model::{Json, Key, Object, Part, Workload, lines};

const LOG_LINES: usize = 8;

impl Session<'_> {
    pub async fn collect_evidence(&mut self, version: &Version) -> Result<()> {
        self.record_lookups().await?;
        self.on_each_cluster(async |session| session.collect_here(version).await).await
    }

    async fn collect_here(&mut self, version: &Version) -> Result<()> {
        self.try_unmade_pods().await?;
        if self.recorder.judge.suspects(&self.site.name).is_empty() {
            return Ok(());
        }
        if self.world().servers.canary.is_none() {
            self.run_canary().await?;
        }
        self.record_logs().await?;
        self.record_comparisons().await?;
        self.record_origins(version).await;
        self.record_lines();
        Ok(())
    }

    /// How Argo CD itself sees each OutOfSync object, after all its normalisations.
    async fn record_comparisons(&mut self) -> Result<()> {
        for app in self
            .world()
            .apps()
            .filter(|app| !self.world().is_away(&app.0.key()))
            .map(|app| app.instance_name(&self.spec.argocd.namespace))
            .collect::<Vec<_>>()
        {
            for (predicted, live) in self.site.renders.cache.comparisons(&app).await? {
                let [predicted, live] = [predicted, live].map(|object| self.recorder.redactor.object(object));
                self.recorder.record(Entry::Compared { predicted, live });
            }
        }
        Ok(())
    }

    fn record_lines(&mut self) {
        for (object, field) in self.recorder.judge.suspects(&self.site.name) {
            let Some(object) = object else { continue };
            // A template inside a package has no file, and a finding stands without its line.
            let text = self.world().origins.get(&object).and_then(|file| std::fs::read_to_string(file).ok());
            if let Some(line) = text.and_then(|text| lines::of_field(&text, &object, &field)) {
                self.recorder.record(Entry::Line { object, field, line });
            }
        }
    }

    /// If an alias was never read while something came from outside, the original may have been tested in its place.
    pub fn account_for_aliases(&mut self) -> Result<()> {
        let sources = self.spec.sources;
        for alias in &self.spec.scenario.options.subject.repo_aliases {
            let (url, _) = crate::workspace::parse_alias(alias)?;
            let idle = format!("nothing read the --repo-alias for {url}");
            match (sources.was_read(url) || self.spec.scenario.left_out.aliases.contains(alias), sources.has_forwarded()) {
                (true, _) => {}
                (false, false) => self.recorder.record(Entry::Note(idle)),
                (false, true) => {
                    self.recorder.record(Entry::Undecided(format!("{idle}, and a source came from outside. Check the URL")))
                }
            }
        }
        Ok(())
    }

    /// A CronJob is Healthy before its first run, and nothing here rolls a DeploymentConfig out. A dry run shows what
    /// admission will make of their pods.
    async fn try_unmade_pods(&mut self) -> Result<()> {
        let world = self.world();
        let idle =
            world.objects.of_kind("batch", "CronJob").chain(world.objects.of_kind("apps.openshift.io", "DeploymentConfig"));
        // The grant that admitted their first pods may have gone since.
        let running = ["Deployment", "StatefulSet", "DaemonSet"].into_iter().filter(|_| world.has_stand_in(Part::Scc));
        let idle = idle.chain(running.flat_map(|kind| world.objects.of_kind("apps", kind)));
        let live =
            idle.filter(|found| world.must_converge() && Workload::of(found).is_some() && world.rendered(&found.key()).is_some());
        for workload in live.map(Object::key).collect::<Vec<_>>() {
            // From the cluster, because the history hides secrets.
            let mut pod = Workload(&self.site.api.get(&workload).await?).pod().into_value();
            for container in pod["spec"]["containers"].as_array_mut().into_iter().flatten() {
                // An image trigger fills this in.
                if workload.kind == "DeploymentConfig" && container.text("/image").trim().is_empty() {
                    container["image"] = crate::toolchain::TOOLBOX.into();
                }
            }
            let path = format!("/api/v1/namespaces/{}/pods?dryRun=All", workload.namespace);
            let answer = self.site.api.send(Method::POST, &path, "application/json", Some(&pod)).await?;
            let refusal = answer.err().map(|refusal| self.recorder.redactor.text(&refusal.message));
            self.recorder.record(Entry::Admission { workload, refusal });
        }
        Ok(())
    }

    async fn record_logs(&mut self) -> Result<()> {
        for (pod, container) in self.recorder.judge.troubled_pods().into_iter().filter(|_| self.site.name.is_empty()) {
            let path = format!("{}/log?container={container}&tailLines={LOG_LINES}", self.site.api.path_of(&pod).await?);
            // The pod may have gone since, and a finding stands without its log.
            if let Ok(lines) = self.site.api.text(&path).await {
                self.recorder.record(Entry::Log { pod, lines });
            }
        }
        Ok(())
    }

    /// The file behind each rendered object.
    async fn record_origins(&mut self, version: &Version) {
        let apps: Vec<Object> = self.world().apps().map(|app| app.0.clone()).collect();
        for app in apps {
            let files = match version.preview.as_ref().filter(|_| app.key() == self.world().root) {
                Some(files) => files.clone(),
                None => preview::of_live_application(self.spec, &self.site.argo, &app.key()).await.unwrap_or_default(),
            };
            let rendered = self.world().renders.get(&app.key()).into_iter().flat_map(|render| render.keys());
            let is_it = |object: &Object, key: &Key| {
                object.kind() == key.kind && object.name() == key.name && ["", &key.namespace].contains(&object.namespace())
            };
            let origin = |key: &Key| {
                Some((key.clone(), files.iter().find(|(_, objects)| objects.iter().any(|object| is_it(object, key)))?.0.clone()))
            };
            self.recorder.record(Entry::Origins(rendered.filter_map(origin).collect()));
        }
    }
}
