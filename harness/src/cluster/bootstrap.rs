//! Puts into a new cluster what the mode calls for, the same on both providers.

use serde_json::json;

use super::{Api, ClusterSpec, stubs};
use crate::error::Result;
use crate::model::{Json, Key, Object, RBAC};
use crate::wait;

/// All that must be in place before the controller starts.
pub async fn install(api: &Api, spec: &ClusterSpec<'_>) -> Result<()> {
    let mut definitions = spec.argocd.definitions.clone();
    let mut objects = spec.argocd.objects();
    if spec.scenario.mode.openshift_stubs {
        definitions.extend(stubs::STUBS.iter().map(|stub| Object::from(stub.definition())));
        objects.push(stubs::admin_role());
    }
    api.discover().await?;
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": spec.argocd.namespace}});
    api.apply_all(definitions.iter().cloned().chain([namespace.into()])).await?;
    wait::until("the resource definitions", || async {
        let served = api.discover().await?;
        let is_served = |crd: &&Object| {
            served.iter().any(|kind| kind.group() == crd.text("/spec/group") && kind.kind == crd.text("/spec/names/kind"))
        };
        definitions.iter().find(|crd| !is_served(crd)).map_or(Ok(()), |crd| wait::require(false, crd.name()))
    })
    .await?;
    tracing::debug!(definitions = definitions.len(), "the definitions are served");
    api.apply_all(objects).await
}

/// Waits for the controller manager's first work. Before it, pods and `admin` rights are refused for no fault of a chart.
pub async fn await_controllers(api: &Api, spec: &ClusterSpec<'_>) -> Result<()> {
    api.await_object(&Key::new("", "ServiceAccount", &spec.argocd.namespace, "default"), |_| true).await?;
    let grants = |role: &Object, resource: &str, verb: &str| {
        role.list("/rules")
            .iter()
            .any(|rule| rule.texts("/resources").any(|r| r == resource) && rule.texts("/verbs").any(|v| v == verb))
    };
    // `admin` gathers `edit`, which gathers `view`: one right from each shows that all have arrived.
    let is_complete = |role: &Object| {
        let stubs_arrived = !spec.scenario.mode.openshift_stubs || grants(role, "routes", "*");
        stubs_arrived
            && grants(role, "roles", "create")
            && grants(role, "deployments", "create")
            && grants(role, "deployments", "get")
    };
    api.await_object(&Key::new(RBAC, "ClusterRole", "", "admin"), is_complete).await.map(drop)
}
