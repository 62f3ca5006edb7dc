//! Keeps the controller off the children that a change does not reach.

use serde_json::json;

use super::session::Session;
use crate::error::Result;
use crate::model::{Key, Object};
use crate::standins::SKIP_RECONCILE;

impl Session<'_> {
    /// Makes each one before its parent does, empty and marked as a stub. The parent fills it in and leaves the mark.
    /// A mark that came later would race with the controller, which would sync many of them in part.
    pub(super) async fn reserve_left_out(&mut self) -> Result<()> {
        let reserve = async |key: &Key| {
            let metadata = json!({"name": key.name, "namespace": key.namespace, "annotations": {SKIP_RECONCILE: "true"}});
            let empty: Object = json!({
                "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata,
                "spec": {"project": "default", "destination": {}},
                "status": {"sync": {"status": "Synced"}, "health": {"status": "Healthy"}},
            })
            .into();
            // One whose namespace is yet to come is marked when it appears, as any stub is.
            self.site.api.try_create(&empty).await.map(drop)
        };
        futures::future::try_join_all(self.spec.scenario.left_out.expected.iter().map(reserve)).await.map(drop)
    }
}
