//! The smallest change of waves and hooks that breaks a deadlock's cycles.

use std::collections::BTreeMap;

use crate::judge::evidence::{World, rbac, refusals::refusals, waits::Wait, words::named};
use crate::judge::finding::Fix;
use crate::model::{App, HOOK, Key, Object, Phase, Position, WAVE, Workload, is_hook, position, workload};

pub fn remedy(world: &World, chains: &[Vec<Wait>]) -> (String, Vec<Fix>) {
    let mut plan = Plan::default();
    chains.iter().for_each(|chain| plan.untangle(world, chain));
    plan.finish(world)
}

#[derive(Default)]
struct Plan {
    moves: BTreeMap<Key, Position>,
    advice: Vec<String>,
    fixes: Vec<Fix>,
}

impl Plan {
    fn untangle(&mut self, world: &World, chain: &[Wait]) {
        let cause = chain[0].subject(world);
        let refusal = refusals(world).into_iter().find(|request| request.object == cause);
        if let Some((advice, fixes)) = refusal.map(|request| super::rights::remedy(world, &request)) {
            self.advice.push(advice);
            return self.fixes.extend(fixes);
        }
        // The thing to move is the last in the chain that a later wave holds back.
        let held = chain.iter().filter(|node| matches!(node, Wait::Missing(_))).map(|node| node.subject(world));
        let Some((app, manifest)) = held.rev().find_map(|key| world.rendered(&key)) else {
            return self.advice.push(match &chain[0] {
                Wait::Missing(need) => {
                    format!("Add {need} to the chart or, if users create it themselves, supply it with --prerequisite FILE.")
                }
                _ => format!("Mount {cause} in a workload of the same wave, or leave it out of the chart."),
            });
        };
        if position(manifest).is_none() {
            let name = named(world, &manifest.key());
            return self.advice.push(format!("Make {name} a plain resource: no sync applies a hook of its kind."));
        }
        if world.objects.get(app).map(App).is_some_and(|app| !app.has_operation() && app.sync() == "Synced") {
            return self.advice.push(format!(
                "Make {} a plain resource: its delete policy removes it while it is still needed.",
                named(world, &manifest.key())
            ));
        }
        let in_app = |node: &Wait| {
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
        let blocked: Vec<_> = chain
            .iter()
            .filter_map(in_app)
            .map(|(_, found)| found)
            .chain(failing.filter_map(|task| Some(world.rendered(&task.key())?.1)))
            .collect();
        let Some(target) = blocked.iter().copied().filter_map(position).min() else {
            return self.advice.push(format!("Have {app} sync before the Application that needs {}.", manifest.key()));
        };
        // A workload with no account has no pod yet, so nothing has shown what else it would lack.
        let runs_as_it = |user: &&Object| workload::account(user) == Some(manifest.key()) && position(user) == Some(target);
        let users = world.renders[app].values().filter(runs_as_it);
        let needed = users.chain([manifest]).flat_map(|manifest| with_its_needs(world, manifest));
        let late: Vec<_> = needed.filter_map(|needed| Some((needed, position(needed).filter(|now| *now > target)?))).collect();
        // Each sync deletes its hooks and makes them anew. What must last stays where it is, and the hook goes there.
        let lasting = late.iter().filter(|(needed, _)| target.phase == Phase::PreSync && must_last(needed));
        match lasting.map(|(_, now)| *now).max() {
            Some(later) => {
                let hooks = blocked.into_iter().filter(|hook| position(hook) == Some(target));
                hooks.for_each(|hook| self.plan(hook, later, Position::max));
                late.iter().filter(|(_, now)| *now > later).for_each(|(needed, _)| self.plan(needed, later, Position::min));
            }
            None => late.iter().for_each(|(needed, _)| self.plan(needed, target, Position::min)),
        }
    }

    /// `choose` decides between this target and one that another cycle has asked for.
    fn plan(&mut self, manifest: &Object, target: Position, choose: fn(Position, Position) -> Position) {
        self.moves.entry(manifest.key()).and_modify(|planned| *planned = choose(*planned, target)).or_insert(target);
    }

    fn finish(mut self, world: &World) -> (String, Vec<Fix>) {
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
            if now.phase != target.phase && target.phase == Phase::Sync && is_hook(manifest) && !Workload(manifest).runs_once() {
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
            let way = match target.phase {
                phase if phase != now.phase || phase == Phase::Sync => format!("from {now} to {target}"),
                phase => format!("from wave {} to wave {} of the {phase:?} phase", now.wave, target.wave),
            };
            self.advice.push(format!("Move {} {way}: {}.", named(world, key), edits.join(", and ")));
        }
        self.advice.dedup();
        (self.advice.join("\n"), self.fixes)
    }
}

/// The manifest and, if it is a workload, the manifests that it needs in order to run.
fn with_its_needs<'a>(world: &'a World, manifest: &'a Object) -> Vec<&'a Object> {
    let Some(pod) = Workload::of(manifest).map(Workload::pod) else { return vec![manifest] };
    let mounted = workload::unmet(&pod, &world.objects).into_iter().map(|unmet| unmet.need.object);
    let rights = workload::account(manifest).into_iter().flat_map(|account| rbac::objects_behind(world, &account));
    let needs = mounted.chain(workload::claims(manifest)).chain(rights);
    needs.filter_map(|key| Some(world.rendered(&key)?.1)).chain([manifest]).collect()
}

/// Whether deleting it would lose data or stop a service.
fn must_last(manifest: &Object) -> bool {
    let holds_data = matches!(manifest.kind(), "PersistentVolumeClaim" | "Namespace");
    !is_hook(manifest) && (holds_data || workload::pod_template(manifest).is_some() && !Workload(manifest).runs_once())
}
