//! Gives LoadBalancer Services and Ingresses an address, as a cloud and an ingress controller would.

use serde_json::json;

use super::{Context, Reaction, StandIn};
use crate::history::Entry;
use crate::model::{Json, Part};

/// Reserved for documentation, so it leads nowhere.
const ADDRESS: &str = "192.0.2.10";

pub struct LoadBalancers;

impl StandIn for LoadBalancers {
    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            let balancers = world.objects.of_kind("", "Service").filter(|service| service.text("/spec/type") == "LoadBalancer");
            let mut entries = Vec::new();
            for object in balancers
                .chain(world.objects.of_kind("networking.k8s.io", "Ingress"))
                .filter(|object| !object.has("/status/loadBalancer/ingress") && !api.spares(&object.key()))
            {
                api.amend(object, "/status", json!({"status": {"loadBalancer": {"ingress": [{"ip": ADDRESS}]}}})).await?;
                entries.push(Entry::StoodIn { part: Part::Addresses, object: object.key() });
            }
            Ok(entries)
        })
    }
}
