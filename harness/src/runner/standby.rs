//! A cluster that has started before its scenario's files are read, and what a run needs around any cluster.

use std::sync::Arc;

use tokio::sync::mpsc::UnboundedReceiver;

use super::{Runner, Snapshots};
use crate::argocd::Installation;
use crate::cluster::{self, Cluster, ClusterSpec, RunFolder};
use crate::error::{Error, Result};
use crate::model::{Fetch, Provider};
use crate::scenario::Scenario;
use crate::sources::{Sources, helm::Helm};
use crate::workspace::{self, MirrorList, git};

/// Nothing in it depends on the subject's contents.
pub(super) struct Ground {
    pub sources: Arc<Sources>,
    pub mirror: MirrorList,
    pub scratch: RunFolder,
}

/// No subject has touched its cluster.
pub struct Standby {
    pub(super) cluster: Box<dyn Cluster>,
    pub(super) argocd: Installation,
    pub(super) ground: Ground,
    pub(super) fetches: UnboundedReceiver<Fetch>,
    pub(super) snapshots: Snapshots,
}

impl Runner {
    pub(super) async fn ground(&self, scenario: &Scenario, snapshots: &Snapshots) -> Result<(Ground, UnboundedReceiver<Fetch>)> {
        let (scratch, (fetched, fetches)) = (RunFolder::new()?, tokio::sync::mpsc::unbounded_channel());
        let helm = Helm::for_scenario(&self.toolchain, scenario).await?;
        let subject = snapshots.repository(scenario).await?;
        let sources = Sources::new(scratch.join("sources"), subject, helm, scenario.mode.disconnected, fetched)?;
        let mirror = scenario.options.cluster.mirror_list.as_deref().map(MirrorList::read).transpose()?.unwrap_or_default();
        Ok((Ground { sources, mirror, scratch }, fetches))
    }

    /// Ready for anything that the subject may hold.
    pub(super) fn spec<'a>(&'a self, scenario: &'a Scenario, ground: &'a Ground, argocd: &'a Installation) -> ClusterSpec<'a> {
        ClusterSpec {
            scenario,
            argocd,
            sources: &ground.sources,
            toolchain: &self.toolchain,
            provider: self.provider,
            images: self.images,
            mirrored: &ground.mirror.images,
            pulls_from_mirror: true,
            foreseen: None,
            spoke: None,
        }
    }

    /// `None` if it does not start. The run then starts a cluster itself, and reports what goes wrong.
    pub async fn stand_by(&self, scenario: &Scenario) -> Option<Standby> {
        let start = async {
            let snapshots = Snapshots::default();
            let (ground, fetches) = self.ground(scenario, &snapshots).await?;
            let aliases = scenario.options.subject.repo_aliases.iter().filter_map(|alias| workspace::parse_alias(alias).ok());
            let remotes = scenario.subject.path().map(|path| git::remotes(git::folder_of(path))).unwrap_or_default();
            ground.sources.expect_urls(aliases.map(|(url, _)| url.into()).chain(remotes));
            let argocd = Installation::new(&self.toolchain, scenario).await?;
            let cluster = cluster::start(&self.spec(scenario, &ground, &argocd), &self.pool).await?;
            Ok::<_, Error>(Standby { cluster, argocd, ground, fetches, snapshots })
        };
        // The user's own cluster is held no longer than a scenario needs it.
        if self.provider == Provider::Existing { None } else { self.interrupted.run_until_cancelled(start).await?.ok() }
    }

    pub async fn dismiss(&self, standby: Standby) -> Result<()> {
        standby.cluster.release(&self.pool, true).await
    }
}
