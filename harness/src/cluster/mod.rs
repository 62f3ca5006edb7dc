//! A fresh cluster with Argo CD running in it. Only this module knows which provider is in use.

mod api;
mod bootstrap;
pub mod docker;
mod folder;
mod kind;
mod local;
mod stubs;
pub mod sweep;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use futures::future::LocalBoxFuture;
use tokio::io::AsyncBufRead;

pub use api::{Api, Resource};
pub use folder::RunFolder;
pub use kind::Pool;
pub use local::PROGRAMS as LOCAL_PROGRAMS;
pub use stubs::STUBS;

use crate::argocd::{Installation, cache::ManifestCache};
use crate::error::{Error, Result};
use crate::model::{Provider, Store, selector::ZONE};
use crate::scenario::Scenario;
use crate::sources::Sources;
use crate::toolchain::{ImageSource, Toolchain};

/// Everything that provisioning needs to know.
pub struct ClusterSpec<'a> {
    pub scenario: &'a Scenario,
    pub argocd: &'a Installation,
    pub sources: &'a Arc<Sources>,
    pub toolchain: &'a Toolchain,
    pub provider: Provider,
    pub images: ImageSource,
    /// The images of `--mirror-list`, as written.
    pub mirrored: &'a [String],
    /// Whether something is known to pull from the mirror's registry.
    pub pulls_from_mirror: bool,
}

impl ClusterSpec<'_> {
    /// Every image that can be had without a way out, by canonical name.
    pub fn available_images(&self) -> Vec<String> {
        let toolbox = [crate::toolchain::TOOLBOX.into(), format!("{}/toolbox:1", crate::model::REGISTRY)];
        let given = self.mirrored.iter().chain(&self.scenario.options.cluster.load_images);
        let names = given.flat_map(|image| [image.clone(), image.split('@').next().unwrap_or(image).into()]);
        // A digest alone promises no tag.
        let listed = names.filter(|name| {
            name.contains(':') || self.mirrored.contains(name) || self.scenario.options.cluster.load_images.contains(name)
        });
        let canonical: Vec<_> = listed.filter_map(|name| crate::model::workload::canonical_image(&name)).collect();
        let under_mirror =
            canonical.iter().filter_map(|name| Some(format!("{}/{}", crate::model::REGISTRY, name.split_once('/')?.1)));
        toolbox.into_iter().chain(under_mirror).chain(canonical.iter().cloned()).collect()
    }
}

/// The API server's audit log, line by line as it grows.
pub type AuditLog = Box<dyn AsyncBufRead + Send + Unpin>;

/// Where on a node the folders of provisioned volumes lie.
pub const VOLUMES: &str = "/var/lib/syncproof/volumes";

/// What the pods of a disconnected cluster have asked for so far. Each name comes with the asking pod's address.
#[derive(Debug, Default, PartialEq)]
pub struct Traffic {
    /// Names that the cluster's DNS does not serve, and addresses beyond its network.
    pub outside: BTreeSet<(String, String)>,
    /// Names that the cluster's DNS answered with a record.
    pub resolved: BTreeSet<(String, String)>,
}

/// The labels that put a node, counted from 0, in its zone and among the workers.
pub fn place_of_node(index: usize) -> serde_json::Value {
    let zone = ["zone-a", "zone-b", "zone-c"][index % 3];
    serde_json::json!({ZONE: zone, "topology.kubernetes.io/region": "region-1", "node-role.kubernetes.io/worker": ""})
}

/// Beside [`Cluster::egress_socket`]: the only authority that the API server trusts where a configuration names none.
/// It is read at the first such call.
pub fn trusted_authority_file(socket: &std::path::Path) -> PathBuf {
    socket.with_extension("pem")
}

/// One scenario's cluster, whichever provider made it.
pub trait Cluster {
    fn api(&self) -> &Api;

    fn kubeconfig(&self) -> PathBuf;

    /// A command that serves Argo CD's web interface for a kept cluster, with the `argocd` on the user's PATH.
    /// The pinned one is built without its web pages.
    fn dashboard_command(&self) -> String;

    /// Where no container runs: the socket through which the API server calls webhooks and aggregated APIs.
    fn egress_socket(&self) -> Option<PathBuf> {
        None
    }

    fn audit_log(&mut self) -> Result<AuditLog>;

    fn manifest_cache(&self) -> LocalBoxFuture<'_, Result<ManifestCache>>;

    /// Starts the parts that the objects in `store` call for, and fails if a part has died.
    fn supervise<'a>(&'a mut self, spec: &'a ClusterSpec<'_>, store: &'a Store) -> LocalBoxFuture<'a, Result<()>>;

    /// After a request has failed: the death of a part, if that is the cause.
    fn dead_part(&mut self) -> LocalBoxFuture<'_, Option<Error>> {
        Box::pin(async { None })
    }

    /// Makes a folder on a node, writable by any user.
    fn make_folder<'a>(&'a self, node: &'a str, path: &'a str) -> LocalBoxFuture<'a, Result<()>>;

    /// The logs of the cluster's own programs, by file name.
    fn logs(&self) -> LocalBoxFuture<'_, Vec<(String, String)>>;

    /// Includes every lookup that was begun before the call.
    fn traffic(&self) -> LocalBoxFuture<'_, Result<Traffic>>;

    /// Leaves the cluster running after the harness has gone.
    fn keep(self: Box<Self>) -> Result<()>;

    /// `sound` says that nothing went wrong with the cluster itself, so that it may serve again.
    fn release(self: Box<Self>, pool: &Pool, sound: bool) -> LocalBoxFuture<'_, Result<()>>;
}

/// What can be known of a provider before any cluster starts.
pub struct Profile {
    pub runs_containers: bool,
    /// What one cluster needs of the machine.
    pub cores: usize,
    pub mebibytes: usize,
}

pub fn profile(provider: Provider) -> Profile {
    match provider {
        Provider::Kind => kind::PROFILE,
        Provider::Local => local::PROFILE,
    }
}

pub fn runs_containers(provider: Provider) -> bool {
    profile(provider).runs_containers
}

#[tracing::instrument(name = "provisioning", skip_all, fields(provider = %spec.provider))]
pub async fn start(spec: &ClusterSpec<'_>, pool: &Pool) -> Result<Box<dyn Cluster>> {
    let cluster: Box<dyn Cluster> = match spec.provider {
        Provider::Kind => Box::new(kind::KindCluster::start(spec, pool).await?),
        Provider::Local => Box::new(local::LocalCluster::start(spec).await?),
    };
    tracing::info!("the cluster is ready");
    Ok(cluster)
}
