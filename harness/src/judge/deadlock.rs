//! `deadlock`: something is missing, and all that could create it waits for it.

use std::collections::BTreeSet;

use super::advice::order::Plan;
use super::graph::Join;
use super::waits::{Analysis, Node, State, timers};
use super::{Finding, sync_failed};
use crate::judge::World;
use crate::model::{App, Code, Key, workload};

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
        // What the API server insists on, and nothing provides, is a failed sync and not a wait.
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
        producers.sort_by_key(|producer| producer.subject(analysis.world).kind != "Job");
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
    let causes: Vec<_> = chains.iter().map(|chain| chain[0].subject(world)).collect();
    let involved: Vec<_> = chains.iter().flatten().map(|node| node.subject(world)).collect();
    let mut finding = Finding::new(world, Code::Deadlock, lines.join("\n"), causes.iter().chain(&involved));
    finding.further_causes = causes.iter().collect::<BTreeSet<_>>().len() - 1;
    if has_own_producer(analysis, &chains[0][0]) {
        finding.cycle = chains[0].iter().rev().map(|node| node.subject(world).to_string()).collect();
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
