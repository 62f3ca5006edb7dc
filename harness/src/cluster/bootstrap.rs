//! Puts into a new cluster what the mode calls for, the same on both providers.

use serde_json::json;

use super::{Api, ClusterSpec, stubs};
use crate::argocd::definition;
use crate::error::{Error, Result};
use crate::model::secrets::{FAMILIES, STOOD_IN, is_cluster_wide};
use crate::model::{Json, Key, Object, RBAC};
use crate::wait;

/// These two idle for a second before they make the stock roles and priority classes, which an administrator does not need.
pub const READY_FOR_US: &str =
    "/readyz?exclude=poststarthook/rbac/bootstrap-roles&exclude=poststarthook/scheduling/bootstrap-system-priority-classes";

fn own_namespace<'a>(spec: &ClusterSpec<'a>) -> &'a str {
    if spec.runs_argocd() { &spec.argocd.namespace } else { "default" }
}

/// All that must be in place before the controller starts.
pub async fn install(api: &Api, spec: &ClusterSpec<'_>, present: &[Object]) -> Result<()> {
    let (mut definitions, mut objects) = match spec.runs_argocd() && spec.scenario.resident_argocd().is_none() {
        true => (spec.argocd.definitions.clone(), spec.argocd.objects()),
        false => Default::default(),
    };
    if spec.scenario.mode.openshift_stubs {
        definitions.extend(stubs::definitions(spec));
        objects.extend(stubs::roles());
    }
    let declared = declared_definitions(spec);
    objects.extend((!declared.is_empty()).then(|| admin_role(&declared)));
    definitions.extend(declared);
    api.discover().await?;
    definitions.retain(|crd| !api.spares(&crd.key()));
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": own_namespace(spec)}});
    let new: Vec<_> = definitions.iter().filter(|crd| !present.contains(crd)).cloned().collect();
    api.apply_all(new.iter().cloned().chain([namespace.into()])).await?;
    await_served(api, &definitions).await?;
    if !spec.is_borrowed() {
        api.prime_schemas();
    }
    let (applied, aged) = tokio::join!(api.apply_all(objects), age(api, &new));
    applied.and(aged)
}

/// Applies definitions ahead of [`install`], which is then told that they are `present`.
pub async fn define(api: &Api, definitions: &[Object]) -> Result<()> {
    api.apply_all(definitions.iter().cloned()).await?;
    await_served(api, definitions).await?;
    api.prime_schemas();
    age(api, definitions).await
}

async fn await_served(api: &Api, definitions: &[Object]) -> Result<()> {
    wait::until("the resource definitions", || async {
        let served = api.discover().await?;
        let is_served = |crd: &&Object| {
            served.iter().any(|kind| kind.group() == crd.text("/spec/group") && kind.kind == crd.text("/spec/names/kind"))
        };
        definitions.iter().find(|crd| !is_served(crd)).map_or(Ok(()), |crd| wait::require(false, crd.name()))
    })
    .await?;
    tracing::debug!(definitions = definitions.len(), "the definitions are served");
    Ok(())
}

/// For 5 s after a definition is established, the API server holds each `create` of its kind back for 2 s, so that its peers can
/// catch up. Nobody's Argo CD is that young.
async fn age(api: &Api, definitions: &[Object]) -> Result<()> {
    let Some(applications) = definitions.iter().find(|crd| crd.text("/spec/names/kind") == "Application") else { return Ok(()) };
    let seen = api.get(&applications.key()).await?;
    let mut conditions = seen.list("/status/conditions").to_vec();
    conditions.iter_mut().for_each(|condition| condition["lastTransitionTime"] = json!("2020-01-01T00:00:00Z"));
    api.amend(&seen, "/status", json!({"status": {"conditions": conditions}})).await
}

/// The kinds of the operators that `--stand-in` declares.
fn declared_definitions(spec: &ClusterSpec<'_>) -> Vec<Object> {
    let mut definitions = Vec::new();
    for family in FAMILIES.iter().filter(|family| spec.scenario.mode.declared.contains(&family.part)) {
        let versions: Vec<_> = family.versions.iter().map(String::as_str).collect();
        for kind in family.kinds.keys() {
            let mut crd =
                definition(&family.group, &versions, kind, &format!("{}s", kind.to_lowercase()), !is_cluster_wide(kind));
            crd["metadata"]["annotations"] = json!({STOOD_IN: family.part});
            definitions.push(crd.into());
        }
    }
    definitions
}

/// The charts of External Secrets and cert-manager widen `admin` to their kinds. That of Sealed Secrets does not.
fn admin_role(definitions: &[Object]) -> serde_json::Value {
    let is_granted = |crd: &&Object| crd.text("/spec/scope") == "Namespaced" && crd.text("/spec/names/kind") != "SealedSecret";
    let rule =
        |crd: &Object| json!({"apiGroups": [crd.at("/spec/group")], "resources": [crd.at("/spec/names/plural")], "verbs": ["*"]});
    json!({
        "apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "rules": definitions.iter().filter(is_granted).map(rule).collect::<Vec<_>>(),
        "metadata": {"name": "declared-operators", "labels": {"rbac.authorization.k8s.io/aggregate-to-admin": "true"}},
    })
}

/// Gives Argo CD's namespace the certificate without which no pod starts, so that its own need not wait for the controller manager.
pub async fn copy_authority(api: &Api, spec: &ClusterSpec<'_>) -> Result<()> {
    let known = api.await_object(&Key::new("", "ConfigMap", "kube-system", "kube-root-ca.crt"), |_| true).await?;
    let metadata =
        json!({"name": known.name(), "namespace": own_namespace(spec), "annotations": known.at("/metadata/annotations")});
    let copy = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": known["data"]});
    api.try_create(&copy.into()).await?.map_err(|refusal| Error::action("copy the cluster's certificate", refusal.message))
}

/// Waits for the controller manager's first work. Before it, pods and `admin` rights are refused for no fault of a chart.
pub async fn await_controllers(api: &Api, spec: &ClusterSpec<'_>) -> Result<()> {
    api.await_object(&Key::new("", "ServiceAccount", own_namespace(spec), "default"), |_| true).await?;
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
