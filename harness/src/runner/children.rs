//! Small things that the harness does for Applications, without touching their specs.

use serde_json::json;

use crate::cluster::Api;
use crate::error::Result;
use crate::judge::World;
use crate::model::{CRD, Json, Object, group_of};

pub const SKIP: &str = "argocd.argoproj.io/skip-reconcile";

/// Takes each `--stub-child` away from the controller, and reports it Synced and Healthy.
pub async fn stand_in(api: &Api, world: &World) -> Result<()> {
    for app in world.apps().filter(|app| world.is_stubbed(&app.0.key())) {
        let is_done =
            app.0.annotation(SKIP).is_some() && app.sync() == "Synced" && app.health() == "Healthy" && !app.has_operation();
        if app.0.is_terminating() {
            api.amend(app.0, "", json!({"metadata": {"finalizers": null}})).await?;
        } else if !is_done {
            let status = json!({"sync": {"status": "Synced"}, "health": {"status": "Healthy"}, "conditions": null, "operationState": null, "resources": null});
            // Not `amend`: losing a race with the controller must not give it time to start a sync.
            let patch = json!({"metadata": {"annotations": {SKIP: "true"}}, "operation": null, "status": status});
            let _ = api.try_patch(&app.0.key(), "", &patch).await?;
        }
    }
    Ok(())
}

/// Gives each manifest the namespace that it will have once applied.
pub fn place(objects: Vec<Object>, destination: &str, api: &Api) -> Vec<Object> {
    let definitions: Vec<_> = objects.iter().filter(|object| object.kind() == CRD).cloned().collect();
    let placed = |object: Object| {
        let (group, kind) = (group_of(object.text("/apiVersion")), object.kind());
        let definition = definitions.iter().find(|crd| crd.text("/spec/group") == group && crd.text("/spec/names/kind") == kind);
        let namespaced = api
            .known(group, kind)
            .map(|known| known.namespaced)
            .or(definition.map(|crd| crd.text("/spec/scope") == "Namespaced"));
        let namespace = if namespaced == Some(false) {
            ""
        } else {
            Some(object.namespace()).filter(|own| !own.is_empty()).unwrap_or(destination)
        }
        .to_owned();
        let mut value = object.into_value();
        if let Some(metadata) = value["metadata"].as_object_mut() {
            if namespace.is_empty() {
                metadata.shift_remove("namespace")
            } else {
                metadata.insert("namespace".into(), namespace.into())
            };
        }
        value.into()
    };
    objects.into_iter().filter(|object| object["metadata"].is_object()).map(placed).collect()
}
