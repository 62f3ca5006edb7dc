//! Stands in for operators that do not run, as far as Argo CD can tell.
//!
//! Each kind's health check reads a status of its own shape. So this writes no status, and gives the kind a health
//! check that asks for none.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Context, Reaction, StandIn};
use crate::history::Entry;
use crate::judge::awaiting_operators;
use crate::model::{Key, Part, REFRESH};

const HEALTHY: &str = r#"return {status = "Healthy", message = "syncproof stands in for its operator"}"#;

/// A user's own check keeps every answer but Progressing. Argo CD's built-in ones cannot be called from another.
fn health_check(own: Option<&str>) -> String {
    let first = |own| format!("local own = (function()\n{own}\nend)()\nif own.status ~= \"Progressing\" then return own end\n");
    own.map(first).unwrap_or_default() + HEALTHY
}

#[derive(Default)]
pub struct AbsentOperators {
    /// By group and kind.
    kinds: BTreeSet<(String, String)>,
    looked_at: u64,
}

impl StandIn for AbsentOperators {
    fn reconcile<'a>(&'a mut self, Context { argo: api, spec, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            // Records of the same millisecond may come in the next batch.
            if std::mem::replace(&mut self.looked_at, world.now) > world.changed {
                return Ok(Vec::new());
            }
            let new: Vec<_> = awaiting_operators(world)
                .into_iter()
                .filter(|key| self.kinds.insert((key.group.clone(), key.kind.clone())))
                .collect();
            let settings = Key::new("", "ConfigMap", &spec.argocd.namespace, "argocd-cm");
            for Key { group, kind, .. } in &new {
                let name = format!("resource.customizations.health.{group}_{kind}");
                let patch = json!({"data": {&name: health_check(api.get(&settings).await?["data"][&name].as_str())}});
                // If the subject's admission refuses this, the object stays unhealthy, and the judge says so.
                let _ = api.try_patch(&settings, "", &patch).await?;
            }
            for app in world.judged_apps().filter(|_| !new.is_empty()) {
                let _ = api.try_patch(&app.0.key(), "", &json!({"metadata": {"annotations": {REFRESH: "normal"}}})).await?;
            }
            let served = self.kinds.iter().flat_map(|(group, kind)| world.objects.of_kind(group, kind));
            Ok(served.map(|object| Entry::StoodIn { part: Part::Operator, object: object.key() }).collect())
        })
    }
}
