//! ACM on the hub: places each Policy, enforces it on the spokes, and reports back.

mod enforce;

use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::{Context, Reaction, Setting, StandIn};
use crate::error::Result;
use crate::history::Entry;
use crate::model::acm::{self, CLUSTERS, Compliance, Findings, POLICIES, Unresolved};
use crate::model::{Json, Key, Object, Part};

/// The hub's name for itself.
const HUB: &str = "local-cluster";
/// The least time between two passes over the Policies, in milliseconds. Each pass reads all that they name.
const PAUSE: u64 = 700;

#[derive(Default)]
pub struct Acm {
    looked_at: u64,
}

fn managed_cluster(name: &str, own_labels: Value) -> Value {
    let mut labels = json!({"name": name, "vendor": "OpenShift", "cluster.open-cluster-management.io/clusterset": "default"});
    json_patch::merge(&mut labels, &own_labels);
    json!({"apiVersion": format!("{CLUSTERS}/v1"), "kind": "ManagedCluster", "metadata": {"name": name, "labels": labels}, "spec": {"hubAcceptsClient": true}})
}

impl StandIn for Acm {
    fn install<'a>(&'a mut self, Setting { api, spec, .. }: Setting<'a>) -> LocalBoxFuture<'a, Result<()>> {
        let given = &spec.scenario.options.fleet.clusters;
        let clusters = given.iter().map(|cluster| managed_cluster(&cluster.name, json!(cluster.labels)));
        let names = given.iter().map(|cluster| cluster.name.as_str()).chain([HUB, "open-cluster-management"]);
        let namespaces = names.map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        Box::pin(api.apply_all(clusters.chain([managed_cluster(HUB, json!({HUB: "true"}))]).chain(namespaces)))
    }

    fn reconcile<'a>(&'a mut self, context: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            let Context { api, world, .. } = context;
            if self.looked_at > world.changed || world.now < self.looked_at + PAUSE {
                return Ok(Vec::new());
            }
            self.looked_at = world.now;
            let mut entries = Vec::new();
            for policy in world.objects.of_kind(POLICIES, "Policy").filter(|policy| !policy.is_terminating()) {
                // From the cluster, because the history hides secrets.
                let Ok(policy) = api.try_get(&api.path_of(&policy.key()).await?).await? else { continue };
                let status = status_of(context, &policy).await?;
                if policy["status"] != status {
                    let cleared = policy.entries("/status").map(|(name, _)| (name.clone(), Value::Null));
                    let whole: serde_json::Map<_, _> =
                        cleared.chain(status.entries("").map(|(name, part)| (name.clone(), part.clone()))).collect();
                    api.amend(&policy, "/status", json!({"status": whole})).await?;
                }
                entries.push(Entry::StoodIn { part: Part::Acm, object: policy.key() });
            }
            Ok(entries)
        })
    }
}

async fn status_of(context: Context<'_>, policy: &Object) -> Result<Value> {
    let (hub, mut findings, mut per_cluster) = (&context.world.objects, Findings::default(), Vec::new());
    let placed = acm::placed(hub, policy).unwrap_or_else(|why: Unresolved| {
        findings.doubts.push(why.to_string());
        Vec::new()
    });
    for name in placed {
        let api = if name == HUB { Some(context.api) } else { context.spokes.get(&name) };
        let (Some(api), Some(cluster)) = (api, hub.get(&Key::new(CLUSTERS, "ManagedCluster", "", &name))) else {
            findings.doubts.push(format!("it is placed on {name}, which has no spoke. Add --cluster {name}"));
            per_cluster.push((name, Compliance::Unknown));
            continue;
        };
        let compliance = enforce::Target { context, api, cluster }.enforce(policy, &mut findings).await?;
        per_cluster.push((name, compliance));
    }
    let mut status = acm::status(hub, policy, &per_cluster);
    if !findings.doubts.is_empty() {
        // What cannot be told must not pass for compliance.
        status.as_object_mut().map(|fields| fields.shift_remove("compliant"));
        status["placement"].take();
    }
    findings.write_into(&mut status);
    status.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, part| !part.is_null()));
    Ok(status)
}
