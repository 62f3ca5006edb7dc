//! Scenarios on kind. A cluster serves one scenario at a time, and is restored between them.

mod configuration;
mod dns;
mod loading;
mod nodes;
mod registry;
mod services;

use std::{path::PathBuf, process::Stdio, sync::Mutex};

use futures::future::LocalBoxFuture;
use tokio_util::task::AbortOnDropHandle;

use super::pods::{self, Placement, Pods};
use super::{AdmissionRoute, Api, AuditLog, Cluster, ClusterSpec, Pool, Profile, Traffic, VOLUMES, bootstrap, docker};
use crate::argocd::cache::ManifestCache;
use crate::command::Run;
use crate::error::{Attempt, Error, Result};
use crate::model::{Json, Object, Store, workload};
use crate::toolchain::KindImages;
use crate::wait;
use nodes::Nodes;

pub const PROFILE: Profile = Profile { runs_containers: true, cores: 2, mebibytes: 3_000 };

/// Clusters between two scenarios.
#[derive(Default)]
pub struct Idle(Mutex<Vec<Nodes>>);

impl Idle {
    fn clusters(&self) -> std::sync::MutexGuard<'_, Vec<Nodes>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// A restored cluster if a fitting one is idle, else a new one.
    async fn take(&self, spec: &ClusterSpec<'_>, images: &KindImages) -> Result<Nodes> {
        let idle = {
            let mut idle = self.clusters();
            let fitting = idle.iter().position(|nodes| nodes.can_serve(spec, images));
            fitting.or((!idle.is_empty()).then_some(0)).map(|index| idle.remove(index))
        };
        match idle {
            Some(mut nodes) if nodes.can_serve(spec, images) && configuration::is_stock(spec) => {
                tracing::debug!(cluster = nodes.name, "restoring an idle cluster");
                return nodes.restore(images).await.map(|()| nodes);
            }
            Some(unfit) => unfit.remove().await?,
            None => {}
        }
        tracing::debug!("creating a cluster");
        Nodes::create(spec, images).await
    }

    pub async fn empty(&self) -> Result<()> {
        let idle = std::mem::take(&mut *self.clusters());
        futures::future::join_all(idle.into_iter().map(Nodes::remove)).await.into_iter().collect()
    }
}

/// One scenario's use of a cluster.
pub struct KindCluster {
    registry: Option<services::Registry>,
    nodes: Nodes,
    api: Api,
    images: KindImages,
    argocd: Pods,
    audit: Option<tokio::process::Child>,
    _proxy: AbortOnDropHandle<()>,
}

impl KindCluster {
    pub async fn start(spec: &ClusterSpec<'_>, pool: &Pool) -> Result<Self> {
        let images = spec.toolchain.kind_images(spec.images, spec.scenario.versions).await?;
        let nodes = pool.idle.take(spec, &images).await?;
        let proxy = spec.sources.serve(nodes.relay.listen_for_sources()?);
        let api = nodes.api().await?;
        let placement = Placement::OnNode { name: nodes.names[0].clone(), address: docker::address_of(&nodes.names[0]).await? };
        let argocd =
            Pods::new(&api, spec, &nodes.relay, [&images.argocd, &images.redis].map(|image| image.name.clone()), placement);
        let mut cluster = Self { registry: None, nodes, api: api.clone(), images, argocd, audit: None, _proxy: proxy };
        let install = async {
            if spec.scenario.mode.disconnected {
                dns::disconnect(&api).await?;
            }
            bootstrap::install(&api, spec, &cluster.nodes.definitions).await?;
            bootstrap::copy_authority(&api, spec).await?;
            cluster.argocd.start(spec).await?;
            tokio::try_join!(
                wait::until("the API server", || api.text("/readyz")),
                bootstrap::await_controllers(&api, spec),
                cluster.nodes.await_dns(&api),
                cluster.nodes.await_service_route()
            )
        };
        let mirror = async {
            match spec.pulls_from_mirror || !spec.mirrored.is_empty() {
                true => registry::start(&cluster.nodes, spec, &cluster.images).await.map(Some),
                false => Ok(None),
            }
        };
        (_, cluster.registry, ()) =
            tokio::try_join!(install, mirror, cluster.nodes.load_from_engine(&spec.scenario.options.cluster.load_images))?;
        if spec.scenario.mode.disconnected {
            cluster.nodes.disconnect().await?;
        }
        Ok(cluster)
    }
}

impl Cluster for KindCluster {
    fn api(&self) -> &Api {
        &self.api
    }

    fn kubeconfig(&self) -> PathBuf {
        self.nodes.folder().kubeconfig()
    }

    fn dashboard_command(&self) -> String {
        pods::DASHBOARD.into()
    }

    fn proxy_url(&self) -> &str {
        &self.argocd.wiring.proxy_url
    }

    fn admission_route(&self) -> LocalBoxFuture<'_, Result<AdmissionRoute>> {
        Box::pin(async { self.nodes.relay.admission_route() })
    }

    fn audit_log(&mut self) -> Result<AuditLog> {
        let mut tail = docker::exec(&self.nodes.names[0]);
        tail.args(["tail", "-F", "-s", "0.02", "-n", "+1", nodes::AUDIT_LOG])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0);
        let output = self.audit.insert(tail.spawn().attempt("follow the audit log")?).stdout.take();
        let output = output.ok_or_else(|| Error::action("follow the audit log", "tail has no output"))?;
        Ok(Box::new(tokio::io::BufReader::new(output)))
    }

    fn manifest_cache(&self) -> LocalBoxFuture<'_, Result<ManifestCache>> {
        Box::pin(self.argocd.manifest_cache())
    }

    fn supervise<'a>(&'a mut self, spec: &'a ClusterSpec<'_>, store: &'a Store) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async {
            self.nodes.relay.check()?;
            self.argocd.supervise(spec, store).await?;
            let charts_pods = || store.of_kind("", "Pod").filter(|pod| !self.nodes.is_system_pod(pod));
            if self.registry.is_none() && charts_pods().any(pulls_from_mirror) {
                self.registry = Some(registry::start(&self.nodes, spec, &self.images).await?);
            }
            let is_host_folder = |volume: &Object| {
                volume.has("/spec/local")
                    || volume.has("/spec/hostPath") && !volume.text("/spec/hostPath/path").starts_with(VOLUMES)
            };
            if charts_pods().any(can_change_the_node) || store.of_kind("", "PersistentVolume").any(is_host_folder) {
                self.nodes.restorable = false;
            }
            Ok(())
        })
    }

    fn make_folder<'a>(&'a self, node: &'a str, path: &'a str) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move { docker::exec(node).args(["install", "-d", "-m", "0777", path]).text().await.map(drop) })
    }

    fn logs(&self) -> LocalBoxFuture<'_, Vec<(String, String)>> {
        Box::pin(self.argocd.logs())
    }

    fn traffic(&self) -> LocalBoxFuture<'_, Result<Traffic>> {
        Box::pin(async {
            let (mut traffic, tried) =
                tokio::try_join!(dns::lookups(&self.api, &self.nodes.names[0]), self.nodes.tried_addresses())?;
            traffic.outside.extend(tried);
            Ok(traffic)
        })
    }

    fn keep(self: Box<Self>) -> Result<()> {
        self.nodes.keep()
    }

    fn release(self: Box<Self>, pool: &Pool, sound: bool) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            if let Some(registry) = self.registry {
                docker::remove_container(&registry.name).await?;
            }
            if sound && self.nodes.restorable {
                pool.idle.clusters().push(self.nodes);
                return Ok(());
            }
            self.nodes.remove().await
        })
    }
}

fn pulls_from_mirror(pod: &Object) -> bool {
    workload::containers(pod).any(|container| {
        let image = container.text("/image");
        image.starts_with(crate::model::REGISTRY)
            || image == crate::toolchain::TOOLBOX && container["imagePullPolicy"] == "Always"
    })
}

/// A restore does not undo what such a pod may have written to the node's own files.
fn can_change_the_node(pod: &Object) -> bool {
    let privileged = |container: &serde_json::Value| {
        container.is_true("/securityContext/privileged") || container.has("/securityContext/capabilities/add")
    };
    pod.is_true("/spec/hostPID")
        || pod.list("/spec/volumes").iter().any(|volume| volume.has("/hostPath"))
        || workload::containers(pod).any(privileged)
}
