//! A fresh cluster with Argo CD running in it. Only this module knows which provider is in use.

mod api;
mod bootstrap;
pub mod docker;
mod existing;
mod folder;
mod follow;
mod kind;
mod local;
mod pods;
mod relay;
mod stubs;
pub mod sweep;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use futures::future::LocalBoxFuture;
use tokio::io::AsyncBufRead;
use tokio_util::task::TaskTracker;

pub use api::{Api, Resource};
pub use existing::Lender;
pub use folder::RunFolder;
pub use local::PROGRAMS as LOCAL_PROGRAMS;

use crate::argocd::{Installation, cache::ManifestCache};
use crate::error::{Error, Result};
use crate::model::{Key, Provider, Store, selector::ZONE};
use crate::scenario::Scenario;
use crate::sources::Sources;
use crate::toolchain::{ImageSource, Toolchain};

/// Everything that provisioning needs to know.
#[derive(Clone)]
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
    /// A text with every name that the scenario will use, where that can be known.
    pub foreseen: Option<&'a str>,
    /// `None` for the hub.
    pub spoke: Option<SpokeSpec>,
}

#[derive(Clone)]
pub struct SpokeSpec {
    /// What the hub's controller logs in with.
    pub token: Arc<str>,
    /// Whether it has an Argo CD of its own.
    pub pulls: bool,
}

impl ClusterSpec<'_> {
    pub fn runs_argocd(&self) -> bool {
        self.spoke.as_ref().is_none_or(|spoke| spoke.pulls)
    }

    /// Whether it is the user's own cluster. A spoke never is.
    pub fn is_borrowed(&self) -> bool {
        self.provider == Provider::Existing
    }

    pub fn has_audit_log(&self) -> bool {
        !self.is_borrowed() || self.scenario.has_audit_log()
    }

    pub fn may_mention(&self, name: &str) -> bool {
        self.foreseen.is_none_or(|text| text.contains(name))
    }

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

/// The harness requests a path below this, and knows that it has read the audit log up to then when it sees it.
pub const MARKER_PATH: &str = "/syncproof/";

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

/// How the API server reaches a webhook of the harness's own: what it dials, and the socket that leads to.
#[derive(Clone)]
pub struct AdmissionRoute {
    pub host: String,
    pub port: u16,
    pub socket: PathBuf,
}

impl AdmissionRoute {
    const SOCKET: &str = "admission.sock";

    /// By way of [`Cluster::egress_socket`], whose server relays it.
    pub fn through(egress: &std::path::Path) -> Self {
        Self { host: crate::model::own_webhooks::DOMAIN.into(), port: 443, socket: egress.with_file_name(Self::SOCKET) }
    }
}

/// One scenario's cluster, whichever provider made it.
pub trait Cluster {
    fn api(&self) -> &Api;

    fn kubeconfig(&self) -> PathBuf;

    /// A command that serves Argo CD's web interface for a kept cluster, with the `argocd` on the user's PATH.
    /// The pinned one is built without its web pages.
    fn dashboard_command(&self) -> String;

    /// A command that removes a kept cluster.
    fn cleaning_command(&self) -> String {
        "syncproof clean --kept".into()
    }

    /// Where no container runs: the socket through which the API server calls webhooks and aggregated APIs.
    fn egress_socket(&self) -> Option<PathBuf> {
        None
    }

    /// The source proxy, as Argo CD reaches it.
    fn proxy_url(&self) -> &str;

    /// Where the API server listens, if it can serve as a spoke.
    fn address(&self) -> Option<std::net::SocketAddr> {
        None
    }

    fn admission_route(&self) -> LocalBoxFuture<'_, Result<AdmissionRoute>> {
        let route = self.egress_socket().map(|socket| AdmissionRoute::through(&socket));
        Box::pin(async { route.ok_or_else(|| Error::action("serve admission", "the API server has no way to us")) })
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

/// What outlasts a scenario.
#[derive(Default)]
pub struct Pool {
    idle: kind::Idle,
    removals: TaskTracker,
    pub lender: Option<Lender>,
}

impl Pool {
    pub fn new(lender: Option<Lender>) -> Self {
        Self { lender, ..Self::default() }
    }

    /// Removes what a scenario has made in the user's cluster, unless that `is_kept`. Returns what else came meanwhile.
    pub async fn take_back(&self, is_kept: bool) -> Result<Vec<Key>> {
        let Some(lender) = &self.lender else { return Ok(Vec::new()) };
        if is_kept {
            lender.leave_as_it_is();
        }
        lender.take_back().await
    }

    pub async fn empty(&self) -> Result<()> {
        self.removals.close();
        self.removals.wait().await;
        self.idle.empty().await
    }
}

/// What can be known of a provider before any cluster starts.
pub struct Profile {
    pub runs_containers: bool,
    /// What one cluster needs of the machine.
    pub cores: usize,
    pub mebibytes: usize,
}

impl Profile {
    /// At least one, since a tight fit is better than none.
    pub fn how_many_fit(&self, cores: usize, mebibytes: usize) -> usize {
        (cores / self.cores).min(mebibytes / self.mebibytes).max(1)
    }
}

pub fn profile(provider: Provider) -> Profile {
    match provider {
        Provider::Kind => kind::PROFILE,
        Provider::Local => local::PROFILE,
        Provider::Existing => existing::PROFILE,
    }
}

pub fn runs_containers(provider: Provider) -> bool {
    profile(provider).runs_containers
}

/// An engine can answer and still be unable to run kind, and `--provider auto` takes kind all the same.
fn without_kind(error: Error) -> Error {
    match error {
        Error::Input(_) | Error::Interrupted => error,
        cause => Error::action("start kind", format!("{cause}\nTo run without Docker, use --provider local")),
    }
}

#[tracing::instrument(name = "provisioning", skip_all, fields(provider = %spec.provider))]
pub async fn start(spec: &ClusterSpec<'_>, pool: &Pool) -> Result<Box<dyn Cluster>> {
    let cluster: Box<dyn Cluster> = match spec.provider {
        Provider::Kind => Box::new(kind::KindCluster::start(spec, pool).await.map_err(without_kind)?),
        Provider::Existing => Box::new(existing::ExistingCluster::start(spec, pool).await?),
        Provider::Local => Box::new(local::LocalCluster::start(spec).await?),
    };
    tracing::info!("the cluster is ready");
    Ok(cluster)
}
