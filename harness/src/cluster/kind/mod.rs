//! Scenarios on kind. A cluster serves one scenario at a time, and is restored between them.

mod argocd;
mod dns;
mod nodes;
mod registry;
mod services;

use std::{path::PathBuf, process::Stdio, sync::Mutex};

use futures::future::LocalBoxFuture;
use tokio_util::task::AbortOnDropHandle;

use super::{Api, AuditLog, Cluster, ClusterSpec, Profile, Traffic, VOLUMES, bootstrap, docker};
use crate::argocd::{Component, cache::ManifestCache};
use crate::command::Run;
use crate::error::{Attempt, Error, Result};
use crate::model::{ARGO, Json, Object, Store, workload};
use crate::toolchain::KindImages;
use nodes::Nodes;

pub const PROFILE: Profile = Profile { runs_containers: true, cores: 2, mebibytes: 3_000 };

/// Clusters between two scenarios.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Nodes>>);

impl Pool {
    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Nodes>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// A restored cluster on the right node image if one is idle, else a new one.
    async fn take(&self, spec: &ClusterSpec<'_>, images: &KindImages) -> Result<Nodes> {
        let idle = {
            let mut idle = self.idle();
            let fitting = idle.iter().position(|nodes| nodes.image == images.node.name);
            fitting.or((!idle.is_empty()).then_some(0)).map(|index| idle.remove(index))
        };
        match idle {
            Some(mut nodes) if nodes.image == images.node.name && nodes::is_stock(spec) => {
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
        let idle = std::mem::take(&mut *self.idle());
        futures::future::join_all(idle.into_iter().map(Nodes::remove)).await.into_iter().collect()
    }
}

/// One scenario's use of a cluster.
pub struct KindCluster {
    registry: Option<services::Service>,
    nodes: Nodes,
    api: Api,
    images: KindImages,
    argocd: argocd::Pods,
    audit: Option<tokio::process::Child>,
    _proxy: AbortOnDropHandle<()>,
}

impl KindCluster {
    pub async fn start(spec: &ClusterSpec<'_>, pool: &Pool) -> Result<Self> {
        let images = spec.toolchain.kind_images(spec.images, spec.scenario.versions).await?;
        let nodes = pool.take(spec, &images).await?;
        let proxy = spec.sources.serve(nodes.listen()?);
        let api = nodes.api().await?;
        let argocd =
            argocd::Pods::new(&api, spec, &nodes.relay_address().await?, nodes.engine.address_of(&nodes.names[0]).await?);
        let mut cluster = Self { registry: None, nodes, api: api.clone(), images, argocd, audit: None, _proxy: proxy };
        let install = async {
            if spec.scenario.mode.disconnected {
                dns::disconnect(&api).await?;
            }
            bootstrap::install(&api, spec).await?;
            cluster.argocd.start(spec, &cluster.images, &cluster.nodes.names[0]).await?;
            tokio::try_join!(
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
        "argocd admin dashboard --redis-name argocd-core --repo-server-name argocd-core".into()
    }

    fn audit_log(&mut self) -> Result<AuditLog> {
        let mut tail = docker::exec(&self.nodes.names[0]);
        tail.args(["tail", "-F", "-s", "0.02", "-n", "+1", nodes::AUDIT_LOG])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0);
        let output = self.audit.insert(tail.spawn().attempt("follow the audit log")?).stdout.take();
        Ok(Box::new(tokio::io::BufReader::new(
            output.ok_or_else(|| Error::action("follow the audit log", "tail has no output"))?,
        )))
    }

    fn manifest_cache(&self) -> LocalBoxFuture<'_, Result<ManifestCache>> {
        Box::pin(self.argocd.manifest_cache())
    }

    fn supervise<'a>(&'a mut self, spec: &'a ClusterSpec<'_>, store: &'a Store) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async {
            self.argocd.check(store)?;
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
            if store.of_kind(ARGO, "ApplicationSet").next().is_some() {
                self.argocd.start_application_sets(spec, &self.images).await?;
            }
            Ok(())
        })
    }

    fn make_folder<'a>(&'a self, node: &'a str, path: &'a str) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move { docker::exec(node).args(["install", "-d", "-m", "0777", path]).text().await.map(drop) })
    }

    fn logs(&self) -> LocalBoxFuture<'_, Vec<(String, String)>> {
        Box::pin(async {
            let read = async |component: Component| {
                (format!("{}.log", component.name()), self.argocd.log(component).await.unwrap_or_default())
            };
            futures::future::join_all([Component::Controller, Component::RepoServer].map(read)).await
        })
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
        std::mem::forget(self.registry);
        self.nodes.keep()
    }

    fn release(self: Box<Self>, pool: &Pool, sound: bool) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            if let Some(registry) = self.registry {
                registry.remove().await?;
            }
            if sound && self.nodes.restorable {
                pool.idle().push(self.nodes);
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
