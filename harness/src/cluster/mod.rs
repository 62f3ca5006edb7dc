//! A fresh cluster with Argo CD running in it. Only this module knows which provider is in use.

mod api;
mod bare;
mod bootstrap;
pub mod docker;
mod folder;
mod kind;
mod local;
mod stubs;
pub mod sweep;

use std::{path::PathBuf, sync::Arc};

use tokio::io::AsyncBufRead;
use tokio_util::task::AbortOnDropHandle;

pub use api::{Api, Resource};
pub use folder::RunFolder;
pub use kind::Pool;
pub use local::PROGRAMS as LOCAL_PROGRAMS;
pub use stubs::{is_stub, stub_groups};

use crate::argocd::{Installation, cache::ManifestCache};
use crate::error::Result;
use crate::model::{Provider, Store};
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
        let given = self.mirrored.iter().chain(&self.scenario.options.load_images);
        let names = given.flat_map(|image| [image.clone(), image.split('@').next().unwrap_or(image).into()]);
        // A digest alone promises no tag.
        let listed = names.filter(|name| {
            name.contains(':') || self.mirrored.contains(name) || self.scenario.options.load_images.contains(name)
        });
        let canonical: Vec<_> = listed.filter_map(|name| crate::model::workload::canonical_image(&name)).collect();
        let under_mirror =
            canonical.iter().filter_map(|name| Some(format!("{}/{}", crate::model::REGISTRY, name.split_once('/')?.1)));
        toolbox.into_iter().chain(under_mirror).chain(canonical.iter().cloned()).collect()
    }
}

enum Machine {
    Kind(Box<kind::Lease>),
    Local(Box<local::Local>),
}

pub struct Cluster {
    pub api: Api,
    machine: Machine,
    bare: bare::StandIns,
    _proxy: AbortOnDropHandle<()>,
}

/// The API server's audit log, line by line as it grows.
pub type AuditLog = Box<dyn AsyncBufRead + Send + Unpin>;

impl Cluster {
    pub async fn start(spec: &ClusterSpec<'_>, pool: &Pool) -> Result<Self> {
        let (machine, api, proxy) = match spec.provider {
            Provider::Kind => {
                kind::Lease::start(spec, pool).await.map(|(lease, api, proxy)| (Machine::Kind(lease.into()), api, proxy))?
            }
            Provider::Local => {
                local::Local::start(spec).await.map(|(local, api, proxy)| (Machine::Local(local.into()), api, proxy))?
            }
        };
        Ok(Self { api, machine, bare: bare::StandIns::new(spec.scenario.mode.openshift_stubs), _proxy: proxy })
    }

    pub fn kubeconfig(&self) -> PathBuf {
        match &self.machine {
            Machine::Kind(lease) => lease.folder().kubeconfig(),
            Machine::Local(local) => local.folder().kubeconfig(),
        }
    }

    /// A command that serves Argo CD's web interface for a kept cluster, with the `argocd` on the user's PATH.
    /// The pinned one is built without its web pages.
    pub fn dashboard_command(provider: Provider, kubeconfig: &std::path::Path) -> String {
        match provider {
            Provider::Kind => "argocd admin dashboard --redis-name argocd-core --repo-server-name argocd-core".into(),
            Provider::Local => {
                crate::command::shell_words(["sh", &kubeconfig.with_file_name(local::DASHBOARD).to_string_lossy()])
            }
        }
    }

    pub fn audit_log(&mut self) -> Result<AuditLog> {
        match &mut self.machine {
            Machine::Kind(lease) => lease.audit_log(),
            Machine::Local(local) => local.audit_log(),
        }
    }

    pub async fn manifest_cache(&self) -> Result<ManifestCache> {
        match &self.machine {
            Machine::Kind(lease) => lease.manifest_cache().await,
            Machine::Local(local) => local.manifest_cache().await,
        }
    }

    /// Does what a fuller cluster would do about the objects in `store`, and fails if a part of this one has died.
    pub async fn reconcile(&mut self, spec: &ClusterSpec<'_>, store: &Store) -> Result<()> {
        let volumes = self.bare.reconcile(&self.api, store).await?;
        match &mut self.machine {
            Machine::Kind(lease) => lease.reconcile(spec, store, &volumes).await,
            Machine::Local(local) => local.reconcile(spec, &self.api, store).await,
        }
    }

    /// The logs of the cluster's own programs, by file name.
    pub async fn logs(&self) -> Vec<(String, String)> {
        match &self.machine {
            Machine::Kind(lease) => lease.logs().await,
            Machine::Local(local) => local.logs(),
        }
    }

    /// Outside names that pods looked up, and addresses that they tried, each with the pod's own address.
    pub async fn outside_lookups(&self) -> Result<Vec<(String, String)>> {
        match &self.machine {
            Machine::Kind(lease) => lease.outside_lookups().await,
            Machine::Local(_) => Ok(Vec::new()),
        }
    }

    /// Leaves the cluster running after the harness has gone.
    pub fn keep(self) -> Result<()> {
        match self.machine {
            Machine::Kind(lease) => lease.keep(),
            Machine::Local(local) => local.keep(),
        }
    }

    /// `sound` says that nothing went wrong with the cluster itself, so that it may serve again.
    pub async fn release(self, pool: &Pool, sound: bool) -> Result<()> {
        match self.machine {
            Machine::Kind(lease) => lease.release(pool, sound).await,
            Machine::Local(local) => local.stop().await,
        }
    }
}
