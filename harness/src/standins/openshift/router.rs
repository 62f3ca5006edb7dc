//! Admits each Route, or turns it down, as the default router would.

use std::collections::HashMap;

use serde_json::json;

use crate::history::Entry;
use crate::model::openshift::{APPS_DOMAIN, route};
use crate::model::{Json, Part};
use crate::standins::{Context, Reaction, StandIn};

#[derive(Default)]
pub struct Router {
    /// By UID, the version in which each Route was first seen. That orders them more finely than their timestamps.
    arrivals: HashMap<String, u64>,
}

impl StandIn for Router {
    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            let mut routes: Vec<_> = world.objects.of_kind(route::GROUP, route::KIND).collect();
            routes.sort_by_cached_key(|route| *self.arrivals.entry(route.uid().into()).or_insert(route.version()));
            for (index, live) in routes.iter().enumerate() {
                let condition = match route::rejection(live, &routes[..index]) {
                    Some((reason, message)) => {
                        json!({"type": "Admitted", "status": "False", "reason": reason, "message": message})
                    }
                    None => json!({"type": "Admitted", "status": "True"}),
                };
                if *live.at("/status/ingress/0/conditions/0") != condition
                    || live.text("/status/ingress/0/host") != route::host(live)
                {
                    let ingress = json!({
                        "host": route::host(live), "routerName": "default", "routerCanonicalHostname": format!("router-default.{APPS_DOMAIN}"),
                        "wildcardPolicy": live.at("/spec/wildcardPolicy"), "conditions": [condition],
                    });
                    api.amend(live, "/status", json!({"status": {"ingress": [ingress]}})).await?;
                }
            }
            Ok(routes.iter().map(|route| Entry::StoodIn { part: Part::Routes, object: route.key() }).collect())
        })
    }
}
