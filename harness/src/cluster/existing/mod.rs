//! Scenarios on a disposable cluster of the user's own, one at a time. Each leaves it as it found it.

mod fit;
mod guard;
mod listing;
mod loan;
mod removal;
mod resident;
mod target;

use std::{path::PathBuf, sync::Mutex, sync::PoisonError};

use futures::future::LocalBoxFuture;
use serde_json::json;
use tokio::io::AsyncBufReadExt;
use tokio_util::task::AbortOnDropHandle;

use super::pods::{self, Placement, Pods};
use super::relay::{self, Relay};
use super::{AdmissionRoute, Api, AuditLog, Cluster, ClusterSpec, MARKER_PATH, Pool, Profile, RunFolder, Traffic, bootstrap};
use crate::argocd::cache::ManifestCache;
use crate::error::{AtPath, Error, Result};
use crate::model::{ARGO, App, Json, Key, Object, Store};
use crate::scenario::{Audit, Scenario};
use crate::{digest, wait};
use loan::Loan;
use resident::Resident;
use target::Target;

pub const PROFILE: Profile = Profile { runs_containers: true, cores: usize::MAX, mebibytes: 1 };

const RELAY: &str = "syncproof-relay";

/// The user's cluster, for a whole run.
pub struct Lender {
    target: Target,
    /// Kept here, so that a scenario which is cut off while it starts is undone too.
    loan: Mutex<Option<Loan>>,
}

impl Lender {
    pub async fn open(kubeconfig: &std::path::Path, context: Option<&str>, audit: Audit) -> Result<Self> {
        Ok(Self { target: Target::open(kubeconfig, context, audit).await?, loan: Mutex::default() })
    }

    pub fn fit(&self, scenario: &Scenario) -> Result<Scenario> {
        fit::fit(scenario, &self.target.host, &self.target.instances)
    }

    fn loan(&self) -> std::sync::MutexGuard<'_, Option<Loan>> {
        self.loan.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Removes what the last scenario made. Returns what else came meanwhile.
    pub(super) async fn take_back(&self) -> Result<Vec<Key>> {
        let Some(loan) = self.loan().take() else { return Ok(Vec::new()) };
        let action = format!("remove what the scenario made (try again with: syncproof clean {})", self.target.flags);
        loan.give_back().await.map_err(|error| Error::action(action, error))
    }

    pub(super) fn leave_as_it_is(&self) {
        self.loan().take();
    }

    /// Removes what a run left that was killed, or that kept its objects. Says whether there was one.
    pub async fn clean(&self) -> Result<bool> {
        let Some(loan) = Loan::left_in(&self.target.api).await? else { return Ok(false) };
        loan.give_back().await.map(|_| true)
    }
}

enum ArgoCd {
    Ours(Box<Pods>),
    Theirs(Box<Resident>),
}

pub struct ExistingCluster {
    api: Api,
    loan: Loan,
    /// How many of our objects the cluster's ledger lists.
    written: usize,
    argocd: ArgoCd,
    relay: Relay,
    proxy_url: String,
    audit: Option<AuditLog>,
    flags: String,
    folder: RunFolder,
    _relay_process: kube::api::AttachedProcess,
    _proxy: AbortOnDropHandle<()>,
}

impl ExistingCluster {
    pub async fn start(spec: &ClusterSpec<'_>, pool: &Pool) -> Result<Self> {
        let lender = pool.lender.as_ref().ok_or_else(|| Error::input("--provider existing needs --kubeconfig FILE"))?;
        let (target, scenario, folder) = (&lender.target, spec.scenario, RunFolder::new()?);
        if spec.pulls_from_mirror {
            return Err(Error::input("--provider existing has no registry for @registry@; use --provider kind"));
        }
        let images = spec.toolchain.names_for_argocd(spec.images, scenario.versions).await?;
        let instance = fit::instance_for(scenario, &target.instances).map_err(Error::Input)?;
        target.write_kubeconfig(&folder)?;
        let loan = Loan::take(&target.api, &target.flags).await?;
        *lender.loan() = Some(loan.clone());
        let api = target.api.in_custody(loan.custody.clone());
        let ours = spec.argocd.objects().into_iter().map(|object| Object::from(object).key());
        if let Some(key) = ours.filter(|_| instance.is_none()).find(|key| api.spares(key)) {
            return Err(Error::input(format!(
                "the cluster holds {key}, but no Argo CD runs in {}. Start it, remove it, or choose another --argocd-namespace",
                spec.argocd.namespace
            )));
        }
        let audit = follow_audit(&api, &target.host.audit).await?;
        guard::install(&api, &scenario.controller_user(), loan.newest).await?;
        bootstrap::install(&api, spec, &[]).await?;
        loan.write_down().await?;
        bootstrap::await_controllers(&api, spec).await?;
        let (relay, _relay_process) = start_relay(&api, spec, &images[0], &folder).await?;
        let (_proxy, proxy_url) =
            (spec.sources.serve(relay.listen_for_sources()?), spec.sources.proxy_url(&relay.sources_address()));
        let argocd = match instance {
            Some(instance) => {
                let apps = loan.custody.before.iter().filter(|key| key.is_application());
                let names: Vec<_> = apps.flat_map(|app| [app.name.clone(), format!("{}_{}", app.namespace, app.name)]).collect();
                ArgoCd::Theirs(Resident::lead(&api, instance, spec, &proxy_url, &names).await?.into())
            }
            None => {
                let pods = Pods::new(&api, spec, &relay, images, Placement::Anywhere);
                pods.start(spec).await?;
                ArgoCd::Ours(pods.into())
            }
        };
        loan.write_down().await?;
        let flags = target.flags.clone();
        Ok(Self { api, loan, written: 0, argocd, relay, proxy_url, audit, flags, folder, _relay_process, _proxy })
    }
}

/// The user's log, from this moment on.
async fn follow_audit(api: &Api, audit: &Audit) -> Result<Option<AuditLog>> {
    let Audit::Log(path) = audit else { return Ok(None) };
    let (mut log, marker) = (super::follow::follow(path.clone()), format!("{MARKER_PATH}{}", digest::token()));
    let _ = api.try_get(&marker).await?;
    let what = format!("a request for {MARKER_PATH}* in {}, which the audit policy must log", path.display());
    let reading = async {
        let mut line = Vec::new();
        while !String::from_utf8_lossy(&line).contains(&marker) {
            line.clear();
            wait::require(log.read_until(b'\n', &mut line).await.at(path)? > 0, "the audit log ended")?;
        }
        Ok(())
    };
    wait::within(&what, reading).await.map(|()| Some(log))
}

/// Argo CD's image has all that the relay needs, so the cluster pulls no other for it.
async fn start_relay(
    api: &Api,
    spec: &ClusterSpec<'_>,
    image: &str,
    folder: &RunFolder,
) -> Result<(Relay, kube::api::AttachedProcess)> {
    let container =
        json!({"name": RELAY, "image": image, "command": ["sleep", "infinity"], "securityContext": pods::restricted()});
    let pod = json!({"containers": [container], "restartPolicy": "Never", "automountServiceAccountToken": false, "terminationGracePeriodSeconds": 1});
    let key = api.apply(spec.argocd.own("v1", "Pod", RELAY, json!({"spec": pod}))).await?.key();
    let what = key.to_string();
    let running = wait::until(&what, || async {
        let pod = api.get(&key).await?;
        pods::check_pod(&pod)?;
        wait::require(pod.holds("Ready") && pod.has("/status/podIP"), pod.at("/status/conditions")).map(|()| pod)
    });
    let host = running.await?.text("/status/podIP").to_owned();
    let mut process = api.exec(&key, RELAY, relay::command()).await?;
    let (input, output) =
        process.stdin().zip(process.stdout()).ok_or_else(|| Error::action("start the relay", "it has no streams"))?;
    Ok((Relay::open(input, output, folder.path(), async { Ok(host) }).await?, process))
}

impl Cluster for ExistingCluster {
    fn api(&self) -> &Api {
        &self.api
    }

    fn kubeconfig(&self) -> PathBuf {
        self.folder.kubeconfig()
    }

    fn dashboard_command(&self) -> String {
        if matches!(self.argocd, ArgoCd::Ours(_)) { pods::DASHBOARD } else { "argocd admin dashboard" }.into()
    }

    fn cleaning_command(&self) -> String {
        format!("syncproof clean --kept {}", self.flags)
    }

    fn proxy_url(&self) -> &str {
        &self.proxy_url
    }

    fn admission_route(&self) -> LocalBoxFuture<'_, Result<AdmissionRoute>> {
        Box::pin(async { self.relay.admission_route() })
    }

    fn audit_log(&mut self) -> Result<AuditLog> {
        self.audit.take().ok_or_else(|| Error::action("follow the audit log", "there is none"))
    }

    fn manifest_cache(&self) -> LocalBoxFuture<'_, Result<ManifestCache>> {
        match &self.argocd {
            ArgoCd::Ours(pods) => Box::pin(pods.manifest_cache()),
            ArgoCd::Theirs(resident) => Box::pin(resident.manifest_cache()),
        }
    }

    fn supervise<'a>(&'a mut self, spec: &'a ClusterSpec<'_>, store: &'a Store) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async {
            let made = self.loan.custody.made().clone();
            let taking_over = guard::claim_offspring(&self.api, store, &made);
            let count = self.loan.custody.made().len();
            if std::mem::replace(&mut self.written, count) != count {
                self.loan.write_down().await?;
            }
            taking_over.and(self.relay.check())?;
            match &mut self.argocd {
                ArgoCd::Ours(pods) => pods.supervise(spec, store).await,
                ArgoCd::Theirs(resident) => {
                    let served = spec.sources.served_locations();
                    let mut apps = store.of_kind(ARGO, "Application").filter(|app| made.contains(&app.key()));
                    apps.try_for_each(|app| resident.check(App(app), &served))
                }
            }
        })
    }

    /// The cluster has its own storage, or none.
    fn make_folder<'a>(&'a self, node: &'a str, _path: &'a str) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move { Err(Error::action(format!("make a folder on {node}"), "the node is not ours")) })
    }

    fn logs(&self) -> LocalBoxFuture<'_, Vec<(String, String)>> {
        Box::pin(async {
            match &self.argocd {
                ArgoCd::Ours(pods) => pods.logs().await,
                ArgoCd::Theirs(resident) => {
                    let path = self.api.path_of(resident.controller()).await.unwrap_or_default();
                    let log = self.api.text(&format!("{path}/log?tailLines=2000")).await;
                    log.into_iter().map(|log| ("argocd-application-controller.log".into(), log)).collect()
                }
            }
        })
    }

    fn traffic(&self) -> LocalBoxFuture<'_, Result<Traffic>> {
        Box::pin(async { Ok(Traffic::default()) })
    }

    fn keep(self: Box<Self>) -> Result<()> {
        self.folder.keep()
    }

    /// The objects go in [`Pool::take_back`].
    fn release(self: Box<Self>, _pool: &Pool, _sound: bool) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}
