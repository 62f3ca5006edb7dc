//! `deadlock`: something is missing, and all that could create it waits for it.

use std::collections::{BTreeMap, BTreeSet};

use super::finding::named;
use super::graph::Join;
use super::waits::{Analysis, Node, State, timers};
use super::{Finding, Fix, forbidden, rbac, sync_failed};
use crate::argocd::{App, HOOK, Phase, Position, WAVE, is_hook, position};
use crate::history::World;
use crate::object::{Key, Object};
use crate::scenario::Code;
use crate::workload;

pub fn findings(analysis: &Analysis) -> Vec<Finding> {
    let (world, graph) = (analysis.world, analysis.graph());
    let dead = graph.dead();
    let mut findings = Vec::new();
    let mut chains: Vec<Vec<Node>> = Vec::new();
    let is_wanted = |node: &&Node| matches!(analysis.vertices[*node].state, State::Waiting(Join::Any, _));
    // A workload that is missing only as a possible producer is no cause of its own.
    let waiters = || analysis.vertices.iter().filter(|(node, _)| !matches!(node, Node::Producer(..)));
    let is_needed = |node: &&Node| waiters().any(|(_, vertex)| vertex.waits().contains(node));
    let mut causes: Vec<_> = dead.iter().filter(is_wanted).filter(is_needed).collect();
    // Missing objects first: they are what a maintainer can move.
    causes.sort_by_key(|node| !matches!(node, Node::Missing(need) if !is_workload(world, &need.object)));
    for cause in causes {
        let Some(chain) = chain_of(analysis, &dead, cause) else { continue };
        // A kind or namespace that nothing provides is a failed sync, not a wait.
        let rejected = sync_failed::for_lack_of(world, cause);
        if !rejected.is_empty() && (matches!(cause, Node::Kind(_)) || !has_own_producer(analysis, cause)) {
            findings.extend(rejected);
        } else if !chains.iter().flatten().any(|told| told == cause) {
            chains.push(chain);
        }
    }
    findings.extend((!chains.is_empty()).then(|| describe(analysis, &chains)));
    findings
}

fn is_workload(world: &World, key: &Key) -> bool {
    world.rendered(key).is_some_and(|(_, manifest)| workload::pod_template(manifest).is_some())
}

/// Whether anything is known to create it, as opposed to Applications that merely might.
fn has_own_producer(analysis: &Analysis, node: &Node) -> bool {
    let is_rendered = matches!(node, Node::Missing(need) if analysis.world.rendered(&need.object).is_some_and(|(_, found)| need.is_met_by(found)));
    analysis.vertices[node].waits().iter().any(|wait| is_rendered || !matches!(wait, Node::App(_)))
}

/// The cause, then each thing that waits for the one before. `None` if it is only a consequence.
fn chain_of(analysis: &Analysis, dead: &BTreeSet<Node>, cause: &Node) -> Option<Vec<Node>> {
    let graph = analysis.graph();
    let mut path = if has_own_producer(analysis, cause) {
        // A workload says more about the way round than an Application that merely might help.
        let mut producers: Vec<_> =
            analysis.vertices[cause].waits().iter().filter(|wait| matches!(wait, Node::Producer(..))).collect();
        // Of several with the right, a Job is the one that was written to use it.
        producers.sort_by_key(|producer| subject(analysis.world, producer).kind != "Job");
        let rendered = matches!(cause, Node::Missing(need) if analysis.world.rendered(&need.object).is_some());
        let through = producers.into_iter().filter(|_| !rendered).find_map(|producer| graph.path(producer, cause, dead));
        through.or_else(|| graph.path(cause, cause, dead).map(|ring| ring[1..].to_vec()))?
    } else {
        let apps = dead.iter().filter(|node| matches!(node, Node::App(_)));
        apps.filter_map(|app| graph.path(app, cause, dead)).max_by_key(Vec::len)?
    };
    path.reverse();
    Some(path)
}

fn subject(world: &World, node: &Node) -> Key {
    match node {
        Node::Missing(need) => need.object.clone(),
        Node::Ready(key) if key.kind == "Pod" => world.objects.get(key).map_or(key.clone(), |pod| world.objects.workload_of(pod)),
        Node::App(key) | Node::Ready(key) | Node::Kind(key) | Node::Producer(key, _) => key.clone(),
    }
}

fn describe(analysis: &Analysis, chains: &[Vec<Node>]) -> Finding {
    let world = analysis.world;
    let (mut lines, mut told, mut plan) = (Vec::new(), BTreeSet::new(), Plan::default());
    for chain in chains {
        for (depth, node) in
            chain.iter().enumerate().filter(|(_, node)| !analysis.vertices[*node].says.is_empty() && told.insert(*node))
        {
            let says = &analysis.vertices[node].says;
            lines.push(if depth == 0 {
                says.clone()
            } else {
                format!("  {}{says}", if matches!(node, Node::Producer(..)) { "" } else { "so " })
            });
        }
        plan.untangle(world, chain);
    }
    let waiting =
        chains.iter().flatten().filter_map(|node| if let Node::App(key) = node { world.objects.get(key) } else { None });
    lines.extend(
        waiting
            .map(App)
            .filter(|app| app.has_operation() && !app.is_backing_off())
            .flat_map(|app| epilogue(world, app))
            .collect::<BTreeSet<_>>(),
    );
    let causes: Vec<_> = chains.iter().map(|chain| subject(world, &chain[0])).collect();
    let involved: Vec<_> = chains.iter().flatten().map(|node| subject(world, node)).collect();
    let mut finding = Finding::new(world, Code::Deadlock, lines.join("\n"), causes.iter().chain(&involved));
    finding.further_causes = causes.iter().collect::<BTreeSet<_>>().len() - 1;
    if has_own_producer(analysis, &chains[0][0]) {
        finding.cycle = chains[0].iter().rev().map(|node| subject(world, node).to_string()).collect();
        finding.cycle.dedup();
    }
    let (advice, fixes) = plan.finish(world);
    finding.advise(advice).fixed_by(fixes)
}

/// Why time will not help.
fn epilogue(world: &World, app: App) -> Vec<String> {
    let (key, was_refused) = (app.0.key(), app.tasks().any(|task| task.was_rejected()));
    let retry = was_refused.then(|| format!("  so the retry never comes: {key} retries only after that wave has ended"));
    let timer = timers::release(world, app).map(|timer| {
        let effect =
            if timer.second * 1000 >= world.step.bound as i64 { "after the time bound" } else { "but only into failure" };
        format!("  {} would end the attempt {} s into the step, {effect}", timer.name, timer.second)
    });
    retry.into_iter().chain(timer).collect()
}

/// The smallest change of waves and hooks that breaks the cycles.
#[derive(Default)]
struct Plan {
    moves: BTreeMap<Key, Position>,
    advice: Vec<String>,
    fixes: Vec<Fix>,
}

impl Plan {
    fn untangle(&mut self, world: &World, chain: &[Node]) {
        let cause = subject(world, &chain[0]);
        let refusal = forbidden::refusals(world).into_iter().find(|request| request.object == cause);
        if let Some((advice, fixes)) = refusal.map(|request| forbidden::remedy(world, &request)) {
            self.advice.push(advice);
            return self.fixes.extend(fixes);
        }
        // The thing to move is the last in the chain that a later wave holds back.
        let held = chain.iter().filter(|node| matches!(node, Node::Missing(_))).map(|node| subject(world, node));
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
                .rendered(&subject(world, node))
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
        match blocked.filter_map(position).min() {
            Some(target) => self.bring_forward(world, manifest, target),
            None => self.advice.push(format!("Have {app} sync before the Application that needs {}.", manifest.key())),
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
