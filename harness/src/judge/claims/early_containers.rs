//! A simulated container ends at once. A real one that needs a later object would not, so convergence proves too little.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{awaited, awaited::Awaited, words::named};
use crate::model::{Key, position};

pub struct EarlyContainers;

impl Rule for EarlyContainers {
    fn claim(&self) -> ClaimName {
        ClaimName::Running
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let is_synced =
            end.is_converged() && world.current_step().is_some_and(|step| matches!(step.name(), "install" | "upgrade"));
        let workloads = world.manifests().map(|(_, manifest)| manifest.key()).filter(|_| is_synced && !world.runs_containers());
        let doubts = |key: Key| {
            awaited::by(world, &key).into_iter().filter_map(move |Awaited { container, object, .. }| {
                let (place, declared) = (position(world.rendered(&object)?.1)?, format!("--simulate '{{workload: {}}}'", key.id()));
                Some(format!(
                    "container {container} of {} names {}, which is not created until {place}. If it needs that, the sync never ends. \
                     Use --provider kind or, if it does not, add {declared}",
                    named(world, &key),
                    named(world, &object)
                ))
            })
        };
        Answer { doubts: workloads.filter(|key| !world.is_declared(key)).flat_map(doubts).collect(), ..Answer::default() }
    }
}
