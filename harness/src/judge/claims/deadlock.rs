//! `deadlock`: something is missing, and all that could create it waits for it.

use std::collections::BTreeSet;

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, waits::Analysis, waits::Wait, waits::timers};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{App, Code};

pub struct Deadlock;

impl Rule for Deadlock {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let stalled = end.stalled.iter().filter(|(_, stall)| !stall.deadlocks.is_empty());
        Answer::faults(stalled.map(|(analysis, stall)| describe(analysis, &stall.deadlocks)))
    }
}

fn describe(analysis: &Analysis, chains: &[Vec<Wait>]) -> Fault {
    let world = analysis.world;
    let (mut lines, mut told) = (Vec::new(), BTreeSet::new());
    for chain in chains {
        for (depth, node) in
            chain.iter().enumerate().filter(|(_, node)| !analysis.vertices[*node].says.is_empty() && told.insert(*node))
        {
            let says = &analysis.vertices[node].says;
            lines.push(if depth == 0 {
                says.clone()
            } else {
                format!("  {}{says}", if matches!(node, Wait::Producer(..)) { "" } else { "so " })
            });
        }
    }
    let waiting =
        chains.iter().flatten().filter_map(|node| if let Wait::App(key) = node { world.objects.get(key) } else { None });
    lines.extend(
        waiting
            .map(App)
            .filter(|app| app.has_operation() && !app.is_backing_off())
            .flat_map(|app| epilogue(world, app))
            .collect::<BTreeSet<_>>(),
    );
    let causes: Vec<_> = chains.iter().map(|chain| chain[0].subject(world)).collect();
    let involved: Vec<_> = chains.iter().flatten().map(|node| node.subject(world)).collect();
    let mut fault =
        Fault::new(Code::Deadlock, lines.join("\n"), causes.iter().chain(&involved), Diagnosis::Deadlock(chains.to_vec()))
            .at("annotations");
    fault.further_causes = causes.iter().collect::<BTreeSet<_>>().len() - 1;
    if analysis.has_own_producer(&chains[0][0]) {
        fault.cycle = chains[0].iter().rev().map(|node| node.subject(world).to_string()).collect();
        fault.cycle.dedup();
    }
    fault
}

/// Why time will not help.
fn epilogue(world: &World, app: App) -> Vec<String> {
    let (key, was_refused) = (app.0.key(), app.tasks().any(|task| task.was_rejected()));
    let retry = was_refused.then(|| format!("  so the retry never comes: {key} retries only after that wave has ended"));
    let timer = timers::release(world, app).map(|timer| {
        let effect = if world.is_after_the_bound(timer.second) { "after the time bound" } else { "but only into failure" };
        format!("  {} would end the attempt {} s into the step, {effect}", timer.name, timer.second)
    });
    retry.into_iter().chain(timer).collect()
}
