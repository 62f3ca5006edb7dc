//! `timeout`: the bound passed while things were still moving, and nothing more exact is proved.

use super::finding::{named, some_of};
use super::waits::{Analysis, Node, State, Vertex};
use super::{Finding, Ruling, sync_failed, unhealthy};
use crate::model::{Code, Key};

/// A step during which processes waited for a CPU for more than this share of the time proves nothing.
const STARVED_PERCENT: u64 = 80;
const LINES: usize = 12;

pub fn rule(analysis: &Analysis, ailing: Vec<Finding>, ruling: &mut Ruling) {
    let world = analysis.world;
    let bound = format!("{:#}", jiff::SignedDuration::from_millis(world.step.bound as i64));
    let stalled = world.stalled.saturating_sub(world.step.stalled_before) * 100 / (world.now - world.step.started).max(1);
    // A simulated pod needs no CPU, and a container that exits by itself would do so on any machine.
    let needs_cpu = |(node, vertex): (&Node, &Vertex)| {
        matches!(vertex.state, State::Moving) && (!world.header.simulated || matches!(node, Node::App(_)))
    };
    let may_be_ours = analysis.vertices.iter().any(needs_cpu) || ailing.iter().any(|finding| finding.message.contains("probe"));
    if stalled > STARVED_PERCENT && may_be_ours {
        let advice = "Run fewer --jobs, or with a longer --timeout";
        return ruling
            .undecided
            .push(format!("{bound} passed, but this machine was short of CPU for {stalled}% of that time. {advice}"));
    }
    ruling.findings.extend(ailing);
    for app in world.apps().filter(|app| app.has_operation()) {
        let failed: Vec<_> = app.tasks().filter(|task| task.has_failed()).collect();
        if !failed.is_empty() || app.is_backing_off() {
            ruling.findings.extend(sync_failed::findings(world, app, &failed, &format!("no retry cured it within {bound}")));
        }
    }
    if !ruling.findings.is_empty() {
        return;
    }
    let (mut objects, mut lines): (Vec<Key>, Vec<String>) = Default::default();
    for (node, vertex) in analysis.vertices.iter().rev().filter(|(_, vertex)| !vertex.says.is_empty()) {
        let mut evidence = String::new();
        if let (Node::Ready(_) | Node::App(_), State::Moving) = (node, &vertex.state) {
            let key = node.subject(world);
            evidence = unhealthy::evidence(world, &key).replace('\n', "\n  ");
            objects.push(key);
        }
        lines.push(format!("\n  {}{evidence}", vertex.says));
    }
    lines.dedup();
    objects.dedup();
    let awaited = if objects.is_empty() { world.root.to_string() } else { some_of(objects.iter().map(|key| named(world, key))) };
    let message =
        format!("not converged after {bound}; still waiting for {awaited}{}", lines.into_iter().take(LINES).collect::<String>());
    let advice = "Nothing proves that it is stuck. If it is only slow, raise --timeout.";
    ruling.findings.push(Finding::new(world, Code::Timeout, message, objects.iter().chain([&world.root])).advise(advice));
}
