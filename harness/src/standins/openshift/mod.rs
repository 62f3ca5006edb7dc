//! OpenShift's own controllers and contents. A mode can turn each off.

mod fresh;
mod olm;
mod pull_secrets;
mod ranges;
mod router;
mod service_ca;
mod stubs;

use std::collections::BTreeSet;

pub use ranges::{MANAGER as RANGES_MANAGER, Ranges};

use super::StandIn;
use crate::cluster::ClusterSpec;
use crate::error::Result;
use crate::judge::World;
use crate::model::{ARGO, Object, Part};

pub fn for_scenario(spec: &ClusterSpec<'_>, ranges: &Ranges) -> Result<Vec<Box<dyn StandIn>>> {
    let mut all: Vec<Box<dyn StandIn>> = vec![Box::new(stubs::StubStatus)];
    for part in &spec.scenario.mode.stand_ins {
        all.push(match part {
            Part::Scc => Box::new(ranges.clone()),
            Part::Routes => Box::new(router::Router::default()),
            Part::ServiceCa => Box::new(service_ca::ServiceCa::new()?),
            Part::PullSecrets => Box::new(pull_secrets::PullSecrets),
            Part::FreshCluster => Box::new(fresh::FreshCluster),
            Part::Olm => Box::new(olm::Olm::default()),
            _ => continue,
        });
    }
    Ok(all)
}

/// The namespaces that get what OpenShift puts into each. The cluster's own get it once something of a user's is there,
/// which saves every start some hundred writes.
fn namespaces_in_use(world: &World) -> impl Iterator<Item = &Object> {
    let rendered = world.renderer.keys().filter(|key| key.group != ARGO).map(|key| key.namespace.as_str());
    let pods = world.objects.of_kind("", "Pod").filter(|pod| !world.is_infrastructure(pod)).map(Object::namespace);
    let inhabited: BTreeSet<_> = rendered.chain(pods).collect();
    let is_clusters = |name: &str| {
        name.starts_with("kube-")
            || ["default", "local-path-storage", &world.header.argocd_namespace].contains(&name)
            || fresh::has_namespace(name)
    };
    let all = world.objects.of_kind("", "Namespace").filter(|namespace| !namespace.is_terminating());
    all.filter(move |namespace| !is_clusters(namespace.name()) || inhabited.contains(namespace.name()))
}

/// The `ownerReferences` that have an object go with this one.
fn owned_by(owner: &Object) -> serde_json::Value {
    serde_json::json!([{"apiVersion": owner["apiVersion"], "kind": owner.kind(), "name": owner.name(), "uid": owner.uid()}])
}
