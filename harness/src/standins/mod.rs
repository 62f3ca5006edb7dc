//! What a fuller cluster would do, done by the harness. The session drives them all from one loop.

mod acm;
mod addresses;
mod admission;
mod ca_bundle;
mod children;
mod clusters;
mod custom_resources;
mod hold_back;
mod node;
mod openshift;
mod operator;
mod secrets;
mod servers;
mod storage;

use std::collections::BTreeMap;

use futures::future::LocalBoxFuture;

pub use admission::retire;
pub use children::SKIP_RECONCILE;
pub use clusters::{Clusters, Member};
pub use hold_back::seed_for;

use crate::cluster::{self, Api, Cluster, ClusterSpec};
use crate::error::Result;
use crate::model::{Part, fleet::SECRET_TYPE};
use crate::{history::Entry, judge::World};

/// What a stand-in has before anything is recorded.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub spec: &'a ClusterSpec<'a>,
    pub cluster: &'a dyn Cluster,
    pub api: &'a Api,
}

/// What a stand-in sees and acts on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub spec: &'a ClusterSpec<'a>,
    pub cluster: &'a dyn Cluster,
    pub api: &'a Api,
    pub world: &'a World,
    /// The cluster whose Argo CD looks after this one.
    pub argo: &'a Api,
    /// The other clusters, by name.
    pub spokes: &'a BTreeMap<String, Api>,
}

/// Work in progress, which ends with what the history should say of it.
pub type Reaction<'a> = LocalBoxFuture<'a, Result<Vec<Entry>>>;

pub trait StandIn {
    /// Makes its own objects, before anything is recorded.
    fn install<'a>(&'a mut self, _setting: Setting<'a>) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    /// Called after the prerequisites, and before the first step.
    fn begin<'a>(&'a self, _context: Context<'a>) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    /// Answers the world as it now is. Called after every batch of records, and at least once a tick.
    fn reconcile<'a>(&'a mut self, context: Context<'a>) -> Reaction<'a>;

    /// After the last step: why the run proves nothing, if this stand-in had a part to play and could not.
    fn misfire(&self) -> Option<String> {
        None
    }
}

/// What a cluster has only if it has an Argo CD, or is the hub.
#[derive(Default)]
pub struct Needs {
    /// Asks for a workload to be held back.
    pub seed: Option<u32>,
    pub clusters: Option<Clusters>,
}

/// The stand-ins that one of a scenario's clusters needs.
pub fn for_scenario(
    spec: &ClusterSpec<'_>,
    cluster: &dyn Cluster,
    Needs { seed, clusters }: Needs,
) -> Result<Vec<Box<dyn StandIn>>> {
    let mut all: Vec<Box<dyn StandIn>> = vec![Box::new(children::StubChildren), Box::new(addresses::LoadBalancers)];
    // The user's cluster has its own storage, and its Argo CD its own operator, or none.
    if !spec.is_borrowed() {
        all.push(Box::new(storage::Provisioner::default()));
    }
    if spec.scenario.resident_argocd().is_none() {
        all.push(Box::new(operator::GitOpsOperator::default()));
    }
    all.push(Box::new(custom_resources::AbsentOperators::default()));
    all.push(Box::new(secrets::SecretOperators::new()?));
    let switchboard = servers::Switchboard::default();
    if let Some(socket) = cluster.egress_socket() {
        all.push(Box::new(servers::Servers::listen(&socket, switchboard.clone())?));
    }
    let ranges = openshift::Ranges::default();
    all.push(Box::new(admission::Admission::new(ranges.clone(), clusters.filter(|_| spec.may_mention(SECRET_TYPE)))));
    if spec.scenario.mode.openshift_stubs {
        all.extend(openshift::for_scenario(spec, &ranges)?);
    }
    if spec.scenario.mode.stand_ins.contains(&Part::Acm) && spec.spoke.is_none() {
        all.push(Box::new(acm::Acm::default()));
    }
    if !cluster::runs_containers(spec.provider) {
        all.push(Box::new(node::SimulatedNode::new(spec, switchboard)));
    }
    if let Some(seed) = seed {
        all.push(Box::new(hold_back::HoldBack::new(seed)));
    }
    Ok(all)
}
