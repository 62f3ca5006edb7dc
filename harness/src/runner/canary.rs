//! Gives each of our own servers a small piece of real work. A frozen one looks just like a chart that is stuck.
//!
//! The objects are the harness's own, so the history holds only how long each server took.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Session;
use crate::error::{Attempt, Error, Result};
use crate::history::Entry;
use crate::model::{ARGO, App, Condition, IN_CLUSTER, Json, Key, Object, Pod, REFRESH, Store};
use crate::{digest, files, toolchain::TOOLBOX, wait};

const PREFIX: &str = "syncproof-canary-";
const URL: &str = "http://git.syncproof.test/canary";
/// Webhooks and policies usually leave it alone.
const NAMESPACE: &str = "kube-system";

pub fn is_canary(key: &Key) -> bool {
    key.name.starts_with(PREFIX)
}

#[derive(Default)]
pub struct Canaries {
    /// Their objects, as the watches deliver them.
    pub seen: Store,
    is_served: bool,
}

/// A server, and whether it has done its work. One that the subject keeps from being asked counts as done.
type Check<'a> = (&'static str, &'a dyn Fn(&Store) -> bool);

fn replica_set(name: &str) -> Value {
    let container = json!({"name": "canary", "image": TOOLBOX, "imagePullPolicy": "Never", "command": ["sleep", "600"]});
    let pod = json!({
        "containers": [container], "tolerations": [{"operator": "Exists"}], "terminationGracePeriodSeconds": 0,
        "hostNetwork": true, "automountServiceAccountToken": false,
    });
    let labels = json!({"syncproof.test/canary": name});
    json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    })
}

fn has_been_started(pod: &Object) -> bool {
    Pod(pod).containers().any(|container| !matches!(container.waits_for().0, "ContainerCreating" | "PodInitializing"))
        || pod.has("/status/reason")
}

impl Session<'_> {
    /// Fails, naming the servers, if one has not done its work in time.
    #[tracing::instrument(name = "canary", skip_all)]
    pub async fn run_canary(&mut self) -> Result<()> {
        let (name, started) = (format!("{PREFIX}{}", &digest::token()[..8]), self.recorder.now());
        self.serve_canary().await?;
        let mut made = Vec::new();
        for object in self.canary_objects(&name).into_iter().map(Object::from) {
            match self.site.api.try_create(&object).await? {
                Ok(()) => made.push(object.key()),
                Err(refusal) if refusal.is_admissions() || refusal.code == 403 => {}
                Err(source) => return Err(Error::Refused { action: "create the canary".into(), source }),
            }
        }
        let answered = self.recorder.now() - started;
        let of_kind = |kind: &str| made.iter().find(|key| key.kind == kind);
        let is_done = |seen: &Store, kind: &str, test: &dyn Fn(&Object) -> bool| {
            of_kind(kind).is_none_or(|key| seen.get(key).is_some_and(test))
        };
        let is_done_with_pod = |seen: &Store, test: &dyn Fn(&Object) -> bool| {
            let mut pods = seen.of_kind("", "Pod").filter(|pod| pod.name().starts_with(&name));
            is_done(seen, "ReplicaSet", &|set| set.holds("ReplicaFailure")) || pods.any(test)
        };
        let is_turned_down = |pod: &Object| Condition::of(pod, "PodScheduled").is_some_and(|placed| !placed.is_true());
        let has_kubelet = self.world().runs_containers();
        let checks: [Check; 6] = [
            ("the API server and etcd", &|seen| made.iter().all(|key| seen.get(key).is_some())),
            ("the controller manager", &|seen| is_done_with_pod(seen, &|_| true)),
            ("the scheduler", &|seen| is_done_with_pod(seen, &|pod| pod.condition("PodScheduled").is_some())),
            ("the kubelet", &|seen| !has_kubelet || is_done_with_pod(seen, &|pod| has_been_started(pod) || is_turned_down(pod))),
            ("the ApplicationSet controller", &|seen| is_done(seen, "ApplicationSet", &|set| set.has("/status/conditions/0"))),
            ("the application controller, the repo-server and the source proxy", &|seen| {
                is_done(seen, "Application", &|app| app.has("/status/sync/status") || App(app).errors().next().is_some())
            }),
        ];
        let mut answers = self.await_checks(&checks, started).await?;
        answers.entry(checks[0].0.into()).and_modify(|took| *took = answered.max(*took));
        if let Some(app) = of_kind("Application").and_then(|key| self.site.canaries.seen.get(key)).cloned() {
            let asked = self.recorder.now();
            self.check_render(&app).await?;
            answers.insert("Redis".into(), self.recorder.now() - asked);
        }
        // The project goes last, so that the controller never sees an Application without one.
        for key in made.iter().rev() {
            self.site.api.try_delete(key).await?;
        }
        self.recorder.record(Entry::Canary(answers));
        Ok(())
    }

    async fn serve_canary(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.site.canaries.is_served, true) {
            let folder = tempfile::tempdir().attempt("make a temporary folder")?;
            let manifest =
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("{PREFIX}never-applied")}});
            files::write(&folder.path().join("canary.json"), manifest.to_string())?;
            self.spec.sources.alias(URL, folder.path()).await?;
        }
        Ok(())
    }

    fn canary_objects(&self, name: &str) -> Vec<Value> {
        let argocd = self.spec.argocd;
        let spec = json!({
            "project": name, "source": {"repoURL": URL, "path": "."}, "destination": {"server": IN_CLUSTER, "namespace": argocd.namespace},
        });
        let own = |kind: &str, spec: &Value| argocd.own("argoproj.io/v1alpha1", kind, name, json!({"spec": spec}));
        let mut application = own("Application", &spec);
        // With this, the repo-server asks the proxy for the refs though it has them cached.
        application["metadata"]["annotations"] = json!({REFRESH: "hard"});
        let set = json!({"generators": [{"list": {"elements": []}}], "template": {"metadata": {"name": name}, "spec": spec}});
        // Its controller starts only for a subject that needs it.
        let set = self.world().objects.of_kind(ARGO, "ApplicationSet").next().map(|_| own("ApplicationSet", &set));
        let for_argocd = [argocd.open_project(name), application].into_iter().chain(set).filter(|_| self.site.spec.runs_argocd());
        std::iter::once(replica_set(name)).chain(for_argocd).collect()
    }

    /// The milliseconds that each server took.
    async fn await_checks(&mut self, checks: &[Check<'_>], started: u64) -> Result<BTreeMap<String, u64>> {
        let mut answers = BTreeMap::new();
        loop {
            let took = self.recorder.now() - started;
            for (server, _) in checks.iter().filter(|(_, is_done)| is_done(&self.site.canaries.seen)) {
                answers.entry((*server).to_owned()).or_insert(took);
            }
            match checks.iter().find(|(server, _)| !answers.contains_key(*server)) {
                None => return Ok(answers),
                Some((server, _)) if took > wait::patience().as_millis() as u64 => {
                    return Err(Error::Stopped {
                        what: (*server).into(),
                        detail: format!("no work was done in {} s", took / 1000),
                    });
                }
                Some(_) => self.poll().await?,
            }
        }
    }

    /// The subject can spoil the controller's view of the cluster, and then it never asks the repo-server.
    async fn check_render(&mut self, app: &Object) -> Result<()> {
        let stopped = |what: &str, detail: &str| Err(Error::Stopped { what: what.into(), detail: detail.into() });
        if let Some(error) = App(app).errors().find(|error| error.message().contains("rpc error")) {
            return stopped("the repo-server or the source proxy", error.message());
        }
        let is_cached = App(app).errors().next().is_some() || !self.site.renders.cache.entries(App(app)).await?.is_empty();
        if is_cached { Ok(()) } else { stopped("Redis", "it does not hold what the repo-server has just rendered") }
    }
}
