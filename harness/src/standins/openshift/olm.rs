//! Takes a Subscription through resolution and its InstallPlan to a ClusterServiceVersion. No operator runs.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::owned_by;
use crate::cluster::Api;
use crate::error::Result;
use crate::history::Entry;
use crate::judge::World;
use crate::model::openshift::olm::{self, GROUP, Hindrance, Package};
use crate::model::{Json, Key, Object, Part, RBAC};
use crate::standins::{Context, Reaction, StandIn};

/// In milliseconds: long enough for the rest of the Subscription's wave to be applied.
const RESOLVING: u64 = 1_000;
/// Longer than the wave delay, because no real bundle is unpacked sooner.
const UNPACKING: u64 = 3_000;

#[derive(Default)]
pub struct Olm {
    /// Both by UID: when a Subscription was first seen, and when its plan was first seen approved.
    seen: HashMap<String, u64>,
    approved: HashMap<String, u64>,
}

fn condition(kind: &str, holds: bool, reason: &str, message: &str) -> Value {
    json!({"type": kind, "status": if holds { "True" } else { "False" }, "reason": reason, "message": message})
}

fn manifest(key: &Key, spec: Value) -> Value {
    let metadata = json!({"name": key.name, "namespace": key.namespace});
    json!({"apiVersion": format!("{GROUP}/v1alpha1"), "kind": key.kind, "metadata": metadata, "spec": spec})
}

/// Writes the fields of the status that differ. A null removes one.
async fn report(api: &Api, object: &Object, status: Value) -> Result<()> {
    match status.entries("").all(|(name, value)| object["status"][name] == *value) {
        true => Ok(()),
        false => api.amend(object, "/status", json!({"status": status})).await,
    }
}

/// The CRDs, and the right of a namespace's administrator to use them. One that the cluster has already stays as it is.
async fn install(api: &Api, world: &World, package: &Package) -> Result<Vec<Key>> {
    let mut made = Vec::new();
    for definition in package.definitions.iter().filter(|definition| world.objects.get(&definition.key()).is_none()) {
        // The operator would serve the conversion webhook.
        let mut plain = json!({"apiVersion": definition["apiVersion"], "kind": definition["kind"], "spec": definition["spec"]});
        let metadata = json!({"name": definition.name(), "annotations": definition.at("/metadata/annotations")});
        json_patch::merge(&mut plain, &json!({"metadata": metadata, "spec": {"conversion": null}}));
        if let Err(refusal) = api.try_create(&plain.into()).await? {
            let (name, key) = (&package.name, definition.key());
            return Err(crate::error::Error::input(format!("--operator {name}: {key} was rejected: {}", refusal.message)));
        }
        made.push(definition.key());
    }
    let rule =
        |crd: &Object| json!({"apiGroups": [crd.at("/spec/group")], "resources": [crd.at("/spec/names/plural")], "verbs": ["*"]});
    let labels = json!({"rbac.authorization.k8s.io/aggregate-to-edit": "true"});
    let role = json!({
        "apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": {"name": format!("{}-olm-admin", package.name), "labels": labels},
        "rules": package.definitions.iter().map(rule).collect::<Vec<_>>(),
    });
    api.try_create(&role.into()).await.map(|_| made)
}

impl Olm {
    /// The Subscription's next status. Adds the definitions that it has brought to `made`.
    async fn advance(&mut self, context: Context<'_>, subscription: &Object, made: &mut Vec<Key>) -> Result<Value> {
        let (Context { api, world, .. }, packages) = (context, &context.spec.scenario.mode.operators);
        let (store, package) = (&world.objects, olm::package_of(packages, subscription));
        let healthy =
            condition("CatalogSourcesUnhealthy", false, "AllCatalogSourcesHealthy", "all available catalogsources are healthy");
        match crate::judge::hindrance(world, subscription) {
            Some(Hindrance::NoCatalog(Key { namespace, name, .. })) => {
                let message = format!("targeted catalogsource {namespace}/{name} missing");
                return Ok(
                    json!({"conditions": [condition("CatalogSourcesUnhealthy", true, "UnhealthyCatalogSourceFound", &message)]}),
                );
            }
            Some(Hindrance::Unresolvable { message, .. }) => {
                return Ok(
                    json!({"conditions": [healthy, condition("ResolutionFailed", true, "ConstraintsNotSatisfiable", &message)]}),
                );
            }
            // OLM says this only in its log.
            Some(Hindrance::Groups(_)) => return Ok(json!({"conditions": [healthy]})),
            None => {}
        }
        let (plan, version) = (olm::plan_of(subscription), olm::version_of(packages, subscription));
        let pending = |reason: &str| {
            let reference = json!({"apiVersion": format!("{GROUP}/v1alpha1"), "kind": plan.kind, "name": plan.name, "namespace": plan.namespace});
            json!({
                "state": "UpgradePending", "currentCSV": version.name, "installPlanRef": reference, "installplan": {"name": plan.name},
                "conditions": [healthy, condition("InstallPlanPending", true, reason, "")],
            })
        };
        let done = json!({"state": "AtLatestKnown", "installedCSV": version.name, "conditions": [healthy]});
        let Some(live) = store.get(&plan).filter(|_| !olm::is_installed(subscription)) else {
            if olm::is_installed(subscription) {
                return Ok(json!({"conditions": [healthy]}));
            }
            // The Subscriptions of a namespace share their plans, so one that is approved by hand holds up all.
            let is_manual =
                olm::subscriptions(store, &plan.namespace).any(|any| any.text("/spec/installPlanApproval") == "Manual");
            let approval = if is_manual { "Manual" } else { "Automatic" };
            let mut new = manifest(
                &plan,
                json!({"approval": approval, "approved": !is_manual, "clusterServiceVersionNames": [version.name]}),
            );
            new["metadata"]["ownerReferences"] = owned_by(subscription);
            let _ = api.try_create(&new.into()).await?;
            return Ok(pending(if is_manual { "RequiresApproval" } else { "Installing" }));
        };
        if !live.is_true("/spec/approved") {
            return report(api, live, json!({"phase": "RequiresApproval"})).await.map(|()| pending("RequiresApproval"));
        }
        let since = *self.approved.entry(subscription.uid().into()).or_insert(world.now);
        if package.is_some() && world.now < since + UNPACKING {
            return report(api, live, json!({"phase": "Installing"})).await.map(|()| pending("Installing"));
        }
        // The Subscription is done only when the judge has seen all that it brings.
        let is_served = |crd: &Object| store.get(&crd.key()).is_some_and(|live| live.holds("Established"));
        match store.get(&version) {
            Some(csv) if csv.has("/status/phase") && package.iter().flat_map(|package| &package.definitions).all(is_served) => {
                return report(api, live, json!({"phase": "Complete"})).await.map(|()| done);
            }
            Some(_) => {}
            None => {
                drop(api.try_create(&manifest(&version, json!({"displayName": subscription.at("/spec/name")})).into()).await?)
            }
        }
        if let Some(package) = package {
            made.extend(install(api, world, package).await?);
        }
        Ok(pending("Installing"))
    }
}

impl StandIn for Olm {
    fn reconcile<'a>(&'a mut self, context: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            let (Context { api, world, .. }, packages) = (context, &context.spec.scenario.mode.operators);
            let (store, mut served) = (&world.objects, Vec::new());
            for subscription in store.of_kind(GROUP, "Subscription").filter(|subscription| !subscription.is_terminating()) {
                if world.now >= *self.seen.entry(subscription.uid().into()).or_insert(world.now) + RESOLVING {
                    report(api, subscription, self.advance(context, subscription, &mut served).await?).await?;
                }
                if let Some(csv) = store.get(&olm::version_of(packages, subscription)) {
                    let status = match olm::failure(store, olm::package_of(packages, subscription), csv.namespace()) {
                        Some((reason, message)) => json!({"phase": "Failed", "reason": reason, "message": message}),
                        None => json!({"phase": "Succeeded", "reason": "InstallSucceeded", "message": null}),
                    };
                    report(api, csv, status).await?;
                }
                served.push(subscription.key());
            }
            let is_subjects = |object: &&Object| world.renderer.contains_key(&object.key());
            for group in store.of_kind(GROUP, "OperatorGroup").filter(is_subjects) {
                let has_rival = olm::groups(store, group.namespace()).len() > 1;
                let message = "Multiple OperatorGroup found in the same namespace";
                let conditions =
                    has_rival.then(|| [condition("MultipleOperatorGroup", true, "MultipleOperatorGroupsFound", message)]);
                report(api, group, json!({"namespaces": olm::targets(store, group), "conditions": conditions})).await?;
            }
            for catalog in store.of_kind(GROUP, "CatalogSource").filter(is_subjects) {
                report(api, catalog, json!({"connectionState": {"lastObservedState": "READY"}})).await?;
                served.push(catalog.key());
            }
            Ok(served.into_iter().map(|object| Entry::StoodIn { part: Part::Olm, object }).collect())
        })
    }
}
