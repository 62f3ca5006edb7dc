//! Stands in for the GitOps operator, which answers a `managed-by` label with a Role.
//!
//! The real one answers too late for the wave that set the label, and in time for the next. So this
//! one waits until the controller has tried every object of that wave, and then has the wave delay.

use std::collections::BTreeMap;

use super::{Context, Reaction, StandIn};
use crate::judge::World;
use crate::model::{App, Key, MANAGED_BY, Object, position};

#[derive(Default)]
pub struct GitOpsOperator {
    /// Namespace to UID.
    granted: BTreeMap<String, String>,
}

impl StandIn for GitOpsOperator {
    fn reconcile<'a>(&'a mut self, Context { api, spec, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            let argocd = spec.argocd;
            let is_managed =
                |namespace: &&Object| namespace.label(MANAGED_BY) == Some(&argocd.namespace) && !namespace.is_terminating();
            for namespace in world.objects.of_kind("", "Namespace").filter(is_managed) {
                if self.granted.get(namespace.name()).is_none_or(|uid| uid != namespace.uid())
                    && is_wave_applied(world, &namespace.key())
                {
                    self.granted.insert(namespace.name().into(), namespace.uid().into());
                    api.apply_all(argocd.namespace_grants(namespace.name())).await?;
                    api.apply_all(argocd.scope(&self.granted.keys().cloned().collect::<Vec<_>>())).await?;
                }
            }
            Ok(Vec::new())
        })
    }
}

fn is_wave_applied(world: &World, namespace: &Key) -> bool {
    // Labelled by an administrator, or by `managedNamespaceMetadata` ahead of all waves.
    let Some((app, manifest)) = world.rendered(namespace) else {
        return world.apps().all(|app| !app.has_operation() || world.renders.contains_key(&app.0.key()));
    };
    let is_recorded = world
        .objects
        .get(app)
        .map(App)
        .is_none_or(|app| !app.has_operation() || app.tasks().any(|task| task.key() == *namespace));
    let wave: Vec<_> =
        world.renders[app].iter().filter(|(_, other)| position(other) == position(manifest)).map(|(key, _)| key).collect();
    let was_tried = |key: &&Key| {
        // Refused creations have no name, so those are counted.
        let alike = |other: &Key| other.kind == key.kind && other.namespace == key.namespace;
        let nameless = world.step.attempted.iter().filter(|tried| alike(tried) && tried.name.is_empty()).count();
        let unseen = wave
            .iter()
            .filter(|other| alike(other) && !world.step.attempted.contains(other) && world.objects.get(other).is_none())
            .count();
        nameless >= unseen
    };
    is_recorded || wave.iter().all(was_tried)
}
