//! Takes each child that is stubbed or set aside from the controller, and reports it Synced and Healthy. Its spec is not touched.

use serde_json::json;

use super::{Context, Reaction, StandIn};

pub const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";

pub struct StubChildren;

impl StandIn for StubChildren {
    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            for app in world.apps().filter(|app| world.is_stubbed(&app.0.key()) && !world.is_visiting(&app.0.key())) {
                let is_done = app.0.annotation(SKIP_RECONCILE).is_some()
                    && app.sync() == "Synced"
                    && app.health() == "Healthy"
                    && !app.has_operation();
                if app.0.is_terminating() {
                    api.amend(app.0, "", json!({"metadata": {"finalizers": null}})).await?;
                } else if !is_done {
                    let status = json!({"sync": {"status": "Synced"}, "health": {"status": "Healthy"}, "conditions": null, "operationState": null, "resources": null});
                    // Not `amend`: losing a race with the controller must not give it time to start a sync.
                    let patch =
                        json!({"metadata": {"annotations": {SKIP_RECONCILE: "true"}}, "operation": null, "status": status});
                    let _ = api.try_patch(&app.0.key(), "", &patch).await?;
                }
            }
            Ok(Vec::new())
        })
    }
}
