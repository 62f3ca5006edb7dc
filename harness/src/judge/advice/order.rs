//! The smallest change of waves and hooks that breaks a deadlock's cycles.

use std::collections::BTreeMap;

use crate::argocd::{App, HOOK, Phase, Position, WAVE, is_hook, position};
use crate::history::World;
use crate::judge::{Fix, finding::named, forbidden, rbac, waits::Node};
use crate::object::{Key, Object};
use crate::workload;

#[derive(Default)]
pub struct Plan {
    moves: BTreeMap<Key, Position>,
    advice: Vec<String>,
    fixes: Vec<Fix>,
}

impl Plan {
    pub fn untangle(&mut self, world: &World, chain: &[Node]) {
        let cause = chain[0].subject(world);
        let refusal = forbidden::refusals(world).into_iter().find(|request| request.object == cause);
        if let Some((advice, fixes)) = refusal.map(|request| super::rights::remedy(world, &request)) {
            self.advice.push(advice);
            return self.fixes.extend(fixes);
        }
        // The thing to move is the last in the chain that a later wave holds back.
        let held = chain.iter().filter(|node| matches!(node, Node::Missing(_))).map(|node| node.subject(world));
        let Some((app, manifest)) = held.rev().find_map(|key| world.rendered(&key)) else {
            return self.advice.push(match &chain[0] {
                Node::Missing(need) => {
                    format!("Add {need} to the chart or, if users create it themselves, supply it with --prerequisite FILE.")
                }
                _ => format!("Mount {cause} in a workload of the same wave, or leave it out of the chart."),
            });
        };
        if world.objects.get(app).map(App).is_some_and(|app| !app.has_operation() && app.sync() == "Synced") {
            return self.advice.push(format!(
                "Make {} a plain resource: its delete policy removes it while it is still needed.",
                named(world, &manifest.key())
            ));
        }
        let in_app = |node: &Node| {
            world
                .rendered(&node.subject(world))
                .filter(|(owner, found)| *owner == app && world.objects.get(&found.key()).is_some())
        };
        let failing = world
            .objects
            .get(app)
            .into_iter()
            .flat_map(|app| App(app).tasks())
            .filter(|task| task.has_failed() || task.is_running());
        let blocked = chain
            .iter()
            .filter_map(in_app)
            .map(|(_, found)| found)
            .chain(failing.filter_map(|task| Some(world.rendered(&task.key())?.1)));
        let Some(target) = blocked.filter_map(position).min() else {
            return self.advice.push(format!("Have {app} sync before the Application that needs {}.", manifest.key()));
        };
        self.bring_forward(world, manifest, target);
        // A workload with no account has no pod yet, so nothing has shown what else it would lack.
        let runs_as_it = |user: &&Object| workload::account(user) == Some(manifest.key()) && position(user) == Some(target);
        for user in world.renders[app].values().filter(runs_as_it) {
            self.bring_forward(world, user, target);
        }
    }

    /// Moves a manifest to `target`, and with a workload all that it needs to run.
    fn bring_forward(&mut self, world: &World, manifest: &Object, target: Position) {
        let is_late = position(manifest).is_some_and(|position| position > target);
        if is_late && self.moves.get(&manifest.key()).is_none_or(|planned| *planned > target) {
            self.moves.insert(manifest.key(), target);
        }
        let Some(template) = workload::pod_template(manifest) else { return };
        let pod: Object =
            serde_json::json!({"kind": "Pod", "metadata": {"namespace": manifest.namespace()}, "spec": template["spec"]}).into();
        let mounted = workload::unmet(&pod, &world.objects).into_iter().map(|unmet| unmet.need.object);
        let rights = workload::account(manifest).into_iter().flat_map(|account| rbac::objects_behind(world, &account));
        for (_, needed) in mounted.chain(rights).filter_map(|key| world.rendered(&key)) {
            self.bring_forward(world, needed, target);
        }
    }

    pub fn finish(mut self, world: &World) -> (String, Vec<Fix>) {
        for (key, target) in &self.moves {
            let Some((manifest, now)) = world.rendered(key).and_then(|(_, manifest)| Some((manifest, position(manifest)?)))
            else {
                continue;
            };
            let mut annotate = |name, value: Option<String>| {
                self.fixes.push(Fix::Annotate { object: key.clone(), name, value: value.clone() });
                value.map_or(format!("remove `{name}`"), |value| format!("set `{name}: \"{value}\"`"))
            };
            let mut edits = Vec::new();
            // A Job stays a hook, so that it is made anew on each sync. Anything else is better off as a plain resource.
            if now.phase != target.phase && target.phase == Phase::Sync && is_hook(manifest) && manifest.kind() != "Job" {
                edits.extend(
                    [HOOK, "helm.sh/hook"]
                        .into_iter()
                        .filter(|name| manifest.annotation(name).is_some())
                        .map(|name| annotate(name, None)),
                );
            } else if now.phase != target.phase {
                edits.push(annotate(HOOK, Some(format!("{:?}", target.phase))));
            }
            if now.wave > target.wave || now.phase != target.phase && now.wave != target.wave {
                edits.push(annotate(WAVE, Some(target.wave.to_string())));
            }
            self.advice.push(format!("Move {} from {now} to {target}: {}.", named(world, key), edits.join(", and ")));
        }
        self.advice.dedup();
        (self.advice.join("\n"), self.fixes)
    }
}
