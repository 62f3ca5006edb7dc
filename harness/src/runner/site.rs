//! What a session holds for each of its clusters.

use std::ops::{Deref, DerefMut};

use super::{canary::Canaries, renders::Renders, watch::Watches};
use crate::cluster::{Api, Cluster, ClusterSpec};
use crate::error::Result;
use crate::standins::{self, Setting, StandIn};

pub struct Site<'a> {
    /// Empty for the hub.
    pub name: String,
    pub spec: ClusterSpec<'a>,
    pub cluster: Held<'a>,
    pub api: Api,
    /// The cluster whose Argo CD looks after this one.
    pub argo: Api,
    pub watches: Watches,
    pub renders: Renders,
    pub canaries: Canaries,
    pub stand_ins: Vec<Box<dyn StandIn>>,
    /// The last of our markers that the audit log has shown.
    pub marker: String,
}

/// The hub outlives the session, to be kept or restored. A spoke ends with it.
pub enum Held<'a> {
    Hub(&'a mut (dyn Cluster + 'static)),
    Spoke(Box<dyn Cluster>),
}

impl Deref for Held<'_> {
    type Target = dyn Cluster;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Hub(cluster) => *cluster,
            Self::Spoke(cluster) => cluster.as_ref(),
        }
    }
}

impl DerefMut for Held<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Hub(cluster) => *cluster,
            Self::Spoke(cluster) => cluster.as_mut(),
        }
    }
}

impl<'a> Site<'a> {
    /// `hub` is given for a spoke that has no Argo CD of its own.
    pub async fn open(
        name: &str,
        spec: ClusterSpec<'a>,
        mut cluster: Held<'a>,
        needs: standins::Needs,
        hub: Option<&Site<'_>>,
    ) -> Result<Self> {
        let (api, audit) = (cluster.api().clone(), spec.has_audit_log().then(|| cluster.audit_log()).transpose()?);
        let mut stand_ins = standins::for_scenario(&spec, &*cluster, needs)?;
        let setting = Setting { spec: &spec, cluster: &*cluster, api: &api };
        futures::future::try_join_all(stand_ins.iter_mut().map(|stand_in| stand_in.install(setting))).await?;
        let cache = async {
            match hub {
                Some(hub) => Ok(hub.renders.cache.clone()),
                None => cluster.manifest_cache().await,
            }
        };
        let is_openshift = spec.is_borrowed() && spec.scenario.host.as_ref().is_some_and(|host| host.is_openshift);
        let (watches, cache) = tokio::try_join!(Watches::start(&api, audit, is_openshift), cache)?;
        Ok(Self {
            name: name.into(),
            argo: hub.map_or(&api, |hub| &hub.api).clone(),
            renders: Renders::new(cache),
            canaries: Canaries::default(),
            marker: String::new(),
            spec,
            cluster,
            api,
            watches,
            stand_ins,
        })
    }
}
