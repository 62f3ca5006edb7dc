//! What an administrator puts on the cluster before the subject. Its faults are never the subject's.

use std::path::Path;

use serde_json::json;

use super::Session;
use crate::command::Run;
use crate::error::{Error, Result};
use crate::judge::{World, awaits_approval, hindrance};
use crate::model::{Activity, App, CRD, Json, Key, MANAGED_BY, Object};
use crate::model::{Part, openshift::olm};
use crate::scenario::{Layout, Subject};
use crate::sources::{Prepared, helm::Release};
use crate::workspace::{Placeholders, inline};

pub fn namespace(name: &str) -> Object {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}).into()
}

fn is_up(world: &World, key: &Key) -> bool {
    world.objects.get(key).is_none_or(|object| match object.kind() {
        "Deployment" | "StatefulSet" => {
            object.number("/status/readyReplicas").unwrap_or(0) >= object.number("/spec/replicas").unwrap_or(1)
        }
        "DaemonSet" => object.number("/status/numberReady") > Some(0),
        "Job" => object.holds("Complete"),
        "Application" if key.is_application() => App(object).is_converged(),
        // One that cannot be installed is the subject's to trip over.
        "Subscription" if olm::is_subscription(key) && world.has_stand_in(Part::Olm) => {
            olm::is_installed(object) || hindrance(world, object).is_some() || awaits_approval(world, object)
        }
        _ => true,
    })
}

/// Labels for a node that exists. Without a status it could not stand for a new one.
fn is_bare_node(object: &Object) -> bool {
    object.key().is("", "Node") && !object.has("/spec") && !object.has("/status")
}

impl Session<'_> {
    /// `Ok(Err(reason))` when a prerequisite cannot be had, so that there can be no verdict.
    pub async fn install_prerequisites(&mut self, placeholders: &Placeholders) -> Result<Result<(), String>> {
        let scenario = self.spec.scenario;
        if scenario.options.cluster.managed_namespace == Some(true) {
            let mut labelled = namespace(&scenario.namespace).into_value();
            labelled["metadata"]["labels"] = json!({MANAGED_BY: scenario.argocd_namespace()});
            let written = self.site.api.apply(labelled).await?;
            self.await_echo(&written).await?;
        }
        let mode_files = scenario.mode.manifests.iter().map(|path| path.display().to_string());
        for written in mode_files.chain(scenario.options.cluster.prerequisites.iter().cloned()) {
            let given = inline::is_inline(&written).then(|| inline::parse(&written, placeholders)).transpose()?;
            // An inline manifest goes by its object's name, since its text may be secret.
            let name = given.as_ref().map_or(written, |object| object.key().to_string());
            (self.status)(Activity::Prerequisite(name.clone()));
            let installed = match given {
                Some(object) => self.apply_and_wait(vec![object], |_| true).await?,
                None => self.install_subject(&Subject::parse(&name)?, placeholders).await?,
            };
            if let Err(why) = installed {
                return Ok(Err(format!(
                    "the prerequisite {} did not install: {why}",
                    crate::files::for_display(Path::new(&name))
                )));
            }
        }
        Ok(Ok(()))
    }

    async fn install_subject(&mut self, subject: &Subject, placeholders: &Placeholders) -> Result<Result<(), String>> {
        let objects = match subject {
            Subject::Manifest(path) | Subject::Application(path) | Subject::Folder { path, layout: Layout::Manifests } => {
                placeholders.read_objects(path)?
            }
            Subject::Folder { path, layout: Layout::Kustomize } => {
                let kustomize = self.spec.toolchain.program("kustomize", self.spec.scenario.versions).await?;
                super::preview::kustomize(&kustomize, path).await?
            }
            _ => return self.install_chart(subject).await,
        };
        self.apply_and_wait(objects, is_bare_node).await
    }

    /// Applies manifests as an administrator, creating the namespaces that they name.
    pub async fn apply_as_administrator(&mut self, mut objects: Vec<Object>) -> Result<Result<Vec<Key>, String>> {
        objects.sort_by_key(|object| !matches!(object.kind(), "Namespace" | CRD));
        let mut applied = Vec::new();
        for object in objects {
            match self.site.api.resource(&object.key().group, object.kind()).await {
                Err(crate::error::Error::UnknownKind { .. }) => {
                    return Ok(Err(format!("the cluster does not know the kind of {}", object.key())));
                }
                known => known?,
            };
            for object in super::renders::place(vec![object], &self.spec.scenario.namespace, &self.site.api) {
                if !object.namespace().is_empty() {
                    let _ = self.site.api.try_create(&namespace(object.namespace())).await?;
                }
                let written = match self.site.api.try_apply(&object).await? {
                    Ok(written) => written,
                    Err(refusal) => return Ok(Err(format!("{} was rejected: {}", object.key(), refusal.message))),
                };
                if super::watch::is_watched(&written.key()) {
                    self.await_echo(&written).await?;
                }
                let key = written.key();
                let is_served = |session: &Self| {
                    key.kind != CRD || session.world().objects.get(&key).is_some_and(|crd| crd.holds("Established"))
                };
                self.poll_until(&key.to_string(), is_served).await?;
                applied.push(key);
            }
        }
        Ok(Ok(applied))
    }

    /// Adds to an object that exists, and says whether it did. An apply would drop the fields of our own earlier ones.
    async fn lay_over(&mut self, object: &Object) -> Result<Result<bool, String>> {
        let placed = super::renders::place(vec![object.clone()], &self.spec.scenario.namespace, &self.site.api);
        let Some(object) = placed.first().filter(|object| self.world().objects.get(&object.key()).is_some()) else {
            let nodes: Vec<_> = self.world().objects.of_kind("", "Node").map(Object::name).collect();
            let absent = format!("there is no {} to label; the nodes are {}", object.key(), nodes.join(", "));
            return Ok(if is_bare_node(object) { Err(absent) } else { Ok(false) });
        };
        match self.site.api.try_patch(&object.key(), "", object).await? {
            Ok(written) => self.await_echo(&written).await.map(|()| Ok(true)),
            Err(refusal) => Ok(Err(format!("{} was rejected: {}", object.key(), refusal.message))),
        }
    }

    /// `is_overlay` tells which objects add to one that exists, and do not replace it.
    async fn apply_and_wait(&mut self, objects: Vec<Object>, is_overlay: fn(&Object) -> bool) -> Result<Result<(), String>> {
        let mut new = Vec::new();
        for object in objects {
            if self.is_second_definition(&object) {
                self.merge_definition(&object).await?;
                continue;
            }
            match if is_overlay(&object) { self.lay_over(&object).await? } else { Ok(false) } {
                Ok(true) => {}
                Ok(false) => new.push(object),
                Err(why) => return Ok(Err(why)),
            }
        }
        self.fleet.prerequisites.extend(new.iter().cloned());
        let keys = match self.apply_as_administrator(new).await? {
            Ok(keys) => keys,
            Err(why) => return Ok(Err(why)),
        };
        let deadline = self.recorder.now() + self.spec.scenario.timeout().as_millis() as u64;
        while let Some(slow) = keys.iter().find(|key| !is_up(self.world(), key)) {
            if self.recorder.now() > deadline {
                return Ok(Err(format!("{slow} did not become ready")));
            }
            self.poll().await?;
        }
        Ok(Ok(()))
    }

    /// With Helm itself, in a namespace of the chart's name, as its own instructions would have it.
    async fn install_chart(&mut self, subject: &Subject) -> Result<Result<(), String>> {
        let helm = &self.spec.sources.helm;
        let (name, chart) = (subject.name()?, Prepared::download(subject, helm).await?);
        let release = Release { name: name.clone(), namespace: name.clone(), ..Release::default() };
        let (mut folder, mut rendered) = (chart.folder.clone(), helm.template(&chart.folder, &release).await);
        if matches!(&rendered, Err(Error::Command { output, .. }) if output.contains(crate::sources::helm::LACKS_DEPENDENCIES)) {
            folder = match self.spec.sources.with_dependencies(&folder).await {
                Err(Error::Command { output, .. }) => return Ok(Err(format!("its dependencies could not be had: {output}"))),
                copy => copy?,
            };
            rendered = helm.template(&folder, &release).await;
        }
        let mut merged = Vec::new();
        // If it does not render, the install below says why.
        let objects =
            super::renders::place(rendered.unwrap_or_default().into_values().flatten().collect(), &name, &self.site.api);
        if let Some(held) = objects.iter().find(|object| self.site.api.spares(&object.key())) {
            return Ok(Err(format!("the cluster already holds {}", held.key())));
        }
        let helms_own = [namespace(&name).key(), Key::new("", "Secret", &name, &format!("sh.helm.release.v1.{name}.v1"))];
        for key in objects.iter().map(Object::key).chain(helms_own) {
            self.site.api.claim(&key);
        }
        for object in objects {
            if self.is_second_definition(&object) {
                self.merge_definition(&object).await?;
                merged.push(object.name().to_owned());
            }
        }
        let scratch = crate::cluster::RunFolder::new()?;
        let mut install = helm.installation(scratch.path()).await?;
        install.env("KUBECONFIG", self.site.cluster.kubeconfig()).arg(&name).arg(&folder);
        install
            .args(["--create-namespace", "--namespace", &name])
            .arg(format!("--timeout={}s", self.spec.scenario.timeout().as_secs()));
        if !merged.is_empty() {
            install.args(super::definitions::left_out(&merged));
        }
        let mut installing = std::pin::pin!(install.text());
        // Helm waits for pods and volumes, which the stand-ins supply only while we poll.
        loop {
            match futures::poll!(&mut installing) {
                std::task::Poll::Ready(Err(Error::Command { output, .. })) => return Ok(Err(output)),
                std::task::Poll::Ready(done) => return done.map(|_| Ok(())),
                std::task::Poll::Pending => self.poll().await?,
            }
        }
    }
}
