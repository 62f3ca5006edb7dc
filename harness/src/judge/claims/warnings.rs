//! Every condition and Warning Event that is no finding, and not known to be harmless, is at least a note.

use std::collections::BTreeMap;

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, messages, words::brief, words::named};
use crate::model::{ARGO, Condition, Step};

pub struct Warnings;

impl Rule for Warnings {
    fn claim(&self) -> ClaimName {
        ClaimName::Running
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Barriers]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        if !end.reached || world.is_in(&Step::Delete) {
            return Answer::default();
        }
        Answer {
            notes: conditions(world).chain(failed_custom_resources(world)).chain(events(world)).collect(),
            ..Answer::default()
        }
    }
}

fn conditions(world: &World) -> impl Iterator<Item = String> {
    // These have rules of their own.
    let has_rule = |kind: &str| matches!(kind, "ExcludedResourceWarning" | "RepeatedResourceWarning" | "SharedResourceWarning");
    world.judged_apps().flat_map(move |app| {
        let others = app.warnings().filter(move |warning| !has_rule(warning.kind()));
        others.map(move |warning| format!("{} has the condition {}: {}", app.0.key(), warning.kind(), brief(warning.message())))
    })
}

/// Argo CD calls a kind that it has no health check for healthy, whatever its status says.
fn failed_custom_resources(world: &World) -> impl Iterator<Item = String> {
    let has_failed = |condition: &Condition| match condition.kind() {
        "Ready" | "Available" | "Synced" | "Reconciled" | "Accepted" | "Healthy" => condition.status() == "False",
        kind => condition.is_true() && ["Degraded", "Error", "Fail", "Stalled"].iter().any(|mark| kind.contains(mark)),
    };
    let unchecked = world.judged_apps().flat_map(|app| app.resources()).filter(|resource| resource.health().is_empty());
    unchecked.map(|resource| resource.key()).filter(|key| !key.is_built_in() && key.group != ARGO).filter_map(move |key| {
        let failed = Condition::all(world.objects.get(&key)?).find(has_failed)?;
        let (name, kind, status, words) = (named(world, &key), failed.kind(), failed.status(), brief(failed.message()));
        Some(format!("{name} reports {kind}={status}, and Argo CD has no health check for it: {words}"))
    })
}

/// The last Event of each reason about each workload.
fn events(world: &World) -> impl Iterator<Item = String> {
    let mut last = BTreeMap::new();
    for event in world.warnings().filter(|event| !messages::is_harmless(event.reason(), event.message())) {
        let subject = event.subject();
        let live = world.objects.get(&subject);
        let started = world.started_pods.get(&subject).map(|(_, workload)| workload.clone());
        let owner = started.or(live.map(|object| world.objects.workload_of(object))).unwrap_or(subject);
        // An Application's Events only repeat its status.
        let is_others = owner.is_application() || owner.kind == "Node" || world.baseline.contains(&owner);
        if !is_others && !live.is_some_and(|object| world.is_infrastructure(object)) {
            last.insert((owner, event.reason()), event.message());
        }
    }
    last.into_iter().map(|((owner, reason), message)| format!("{owner} had the Warning Event {reason}: {}", brief(message)))
}
