//! A spoke that nobody asked for is assumed, and a Policy that no ACM enforces creates nothing.

use std::collections::BTreeSet;

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{words::named, words::some_of};
use crate::model::{Json, Object, Part, acm::POLICIES, fleet::Origin};

pub struct Clusters;

impl Rule for Clusters {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn is_of_the_whole_run(&self) -> bool {
        true
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, mut answer) = (end.world, Answer::default());
        let unasked = world.fleet.spokes.iter().filter(|spoke| spoke.origin != Origin::Given);
        let assumed = some_of(unasked.map(|spoke| &spoke.name).collect::<BTreeSet<_>>());
        answer.assumed =
            (!assumed.is_empty()).then(|| format!("these clusters exist, can be reached, and start empty: {assumed}"));
        let has_acm = world.has_stand_in(Part::Acm);
        let is_idle = |policy: &&Object| {
            !has_acm || end.is_converged() && !policy.has("/status/status") && !policy.is_true("/spec/disabled")
        };
        let idle = some_of(world.objects.of_kind(POLICIES, "Policy").filter(is_idle).map(|policy| named(world, &policy.key())));
        let why = if has_acm {
            "no cluster has the labels that they select. Add --cluster NAME,LABEL=VALUE"
        } else {
            "no ACM ran. Use --mode acm"
        };
        answer.notes.extend((!idle.is_empty()).then(|| format!("these Policies created nothing: {idle}; {why}")));
        answer
    }
}
