//! Keeps Argo CD off what was there before, and finds what it has made.
//!
//! A child's manifests are known only once Argo CD has rendered them, and its sync follows at once. So admission must stop it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::cluster::Api;
use crate::error::{Error, Result};
use crate::model::{ADMISSION, ARGO, App, Json, Key, Object, Store, workload};
use crate::wait;

pub const NAME: &str = "syncproof-guard";
const PROBE: &str = "syncproof-guard-probe";
const WORDS: &str = "the cluster held this before the run, and syncproof changes only what it made";

fn objects(controller: &str, newest: jiff::Timestamp) -> [Value; 2] {
    let tracked = |form: &str| format!("{form}.metadata.?annotations[?'argocd.argoproj.io/tracking-id'].orValue('')");
    // The controller goes on reporting on the Applications that it already had.
    let is_a_report = format!(
        "request.resource.resource == 'applications' && object != null && object.spec == oldObject.spec && {} == {}",
        tracked("object"),
        tracked("oldObject")
    );
    let is_new = format!("timestamp(oldObject.metadata.creationTimestamp) > timestamp('{newest}')");
    let rule = |resources: &str, operations: &[&str]| json!({"apiGroups": ["*"], "apiVersions": ["*"], "resources": [resources], "operations": operations});
    let mut probing = rule("configmaps", &["CREATE"]);
    probing["resourceNames"] = json!([PROBE]);
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule("*", &["UPDATE", "DELETE"]), probing]},
        "matchConditions": [{"name": "ours", "expression": format!("request.operation == 'CREATE' || request.userInfo.username == {}", json!(controller))}],
        "validations": [{"expression": format!("oldObject != null && ({is_new} || {is_a_report})"), "message": WORDS}],
    });
    [
        ("ValidatingAdmissionPolicy", policy),
        ("ValidatingAdmissionPolicyBinding", json!({"policyName": NAME, "validationActions": ["Deny"]})),
    ]
    .map(|(kind, spec)| json!({"apiVersion": format!("{ADMISSION}/v1"), "kind": kind, "metadata": {"name": NAME}, "spec": spec}))
}

/// Returns once the guard is in force, and whatever is made from now on is younger than `newest`.
pub async fn install(api: &Api, controller: &str, newest: jiff::Timestamp) -> Result<()> {
    api.apply_all(objects(controller, newest)).await?;
    let try_out = async |name: &str| {
        let probe = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        api.send(http::Method::POST, "/api/v1/namespaces/kube-system/configmaps?dryRun=All", "application/json", Some(&probe))
            .await
    };
    wait::until("the admission policy that guards the cluster", || async {
        wait::require(try_out(PROBE).await?.is_err_and(|refusal| refusal.message.contains(WORDS)), "it is not in force")?;
        let is_later = try_out(NAME).await?.is_ok_and(|made| made.time("/metadata/creationTimestamp") > Some(newest));
        wait::require(is_later, "the cluster's clock is behind its own objects")
    })
    .await
}

/// Claims what follows from the objects in `made`. Fails if the subject wants one that was there before.
pub fn claim_offspring(api: &Api, store: &Store, made: &BTreeSet<Key>) -> Result<()> {
    let (mut found, mut contested) = (Vec::new(), None);
    let apps = store.of_kind(ARGO, "Application").filter(|app| made.contains(&app.key())).map(App);
    for app in apps.filter(|app| !app.deploys_elsewhere()) {
        let managed: Vec<_> = app.resources().map(|resource| resource.key()).chain(app.tasks().map(|task| task.key())).collect();
        let home = Key::new("", "Namespace", "", app.destination_namespace());
        let makes_home = app.has_sync_option("CreateNamespace=true") && !home.name.is_empty();
        contested = contested.or(managed.iter().find(|key| api.spares(key)).map(|key| (key.clone(), app.0.key())));
        found.extend(managed.into_iter().chain(makes_home.then_some(home)));
    }
    let is_owned = |object: &&Object| object.owner().is_some_and(|owner| made.contains(&api.listed(&owner)));
    for object in store.iter().map(|(_, object)| object).filter(is_owned) {
        found.push(object.key());
        // Nothing owns the claims of a StatefulSet's pods.
        found.extend(workload::claims(object).filter(|claim| claim.name.ends_with(&format!("-{}", object.name()))));
    }
    for key in &found {
        api.claim(key);
    }
    contested.map_or(Ok(()), |(key, app)| {
        let way_out = "Remove it, or choose another --namespace or --release-name";
        Err(Error::input(format!("the cluster already holds {key}, which {app} would take over. {way_out}")))
    })
}
