//! `gate-violated`: a later wave began before a child of an earlier wave was ready.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{gate::Breach, words::named, words::some_of};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::Code;

pub struct Gate;

impl Rule for Gate {
    fn claim(&self) -> ClaimName {
        ClaimName::Ordered
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        if !world.header.require_order {
            return Answer::default();
        }
        let describe = |Breach { parent, child, child_position, standing, later, early }| {
            let message = format!(
                "{later} of {parent} began while {}, in {child_position}, was {standing}\n  applied too early: {}",
                named(world, child),
                some_of(early.iter().map(|key| named(world, key)))
            );
            Fault::new(Code::GateViolated, message, [child, parent].into_iter().chain(early), Diagnosis::GateOpen)
        };
        Answer::faults(end.evidence.gates.breaches(world).into_iter().map(describe))
            .showing("no wave began before the children of earlier ones were ready")
    }
}
