//! What a fuller cluster would do, done by the harness. The session drives them all from one loop.

mod addresses;
mod children;
mod custom_resources;
mod hold_back;
mod node;
mod openshift;
mod operator;
mod servers;
mod storage;

use futures::future::LocalBoxFuture;

pub use children::SKIP_RECONCILE;
pub use hold_back::seed_for;

use crate::cluster::{self, Api, Cluster, ClusterSpec};
use crate::error::Result;
use crate::{history::Entry, judge::World};

/// What a stand-in sees and acts on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub spec: &'a ClusterSpec<'a>,
    pub cluster: &'a dyn Cluster,
    pub api: &'a Api,
    pub world: &'a World,
}

/// Work in progress, which ends with what the history should say of it.
pub type Reaction<'a> = LocalBoxFuture<'a, Result<Vec<Entry>>>;

pub trait StandIn {
    /// Makes its own objects, before anything is recorded.
    fn install<'a>(&'a self, _api: &'a Api) -> LocalBoxFuture<'a, Result<()>> {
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

/// The stand-ins that a scenario needs. `seed` asks for a workload to be held back.
pub fn for_scenario(spec: &ClusterSpec<'_>, cluster: &dyn Cluster, seed: Option<u32>) -> Result<Vec<Box<dyn StandIn>>> {
    let mut all: Vec<Box<dyn StandIn>> = vec![
        Box::new(children::StubChildren),
        Box::new(addresses::LoadBalancers),
        Box::new(storage::Provisioner::default()),
        Box::new(operator::GitOpsOperator::default()),
        Box::new(custom_resources::AbsentOperators::default()),
    ];
    let switchboard = servers::Switchboard::default();
    if let Some(socket) = cluster.egress_socket() {
        all.push(Box::new(servers::Servers::listen(&socket, switchboard.clone())?));
    }
    if spec.scenario.mode.openshift_stubs {
        all.push(Box::new(openshift::StubStatus));
    }
    if !cluster::runs_containers(spec.provider) {
        all.push(Box::new(node::SimulatedNode::new(spec, switchboard)));
    }
    if let Some(seed) = seed {
        all.push(Box::new(hold_back::HoldBack::new(seed)));
    }
    Ok(all)
}
