//! `shared-resource`: two Applications manage one object.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{ownership, words::named, words::some_of};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::Code;

pub struct SharedResource;

impl Rule for SharedResource {
    fn claim(&self) -> ClaimName {
        ClaimName::Stable
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let shared = ownership::shared(world);
        Answer::faults(shared.iter().filter(|_| world.must_converge()).map(|(object, apps)| {
            let (name, rivals) = (named(world, object), some_of(apps));
            let message = format!("{name} is managed by {rivals} at once\n  so they take it from each other on every sync");
            Fault::new(Code::SharedResource, message, [object].into_iter().chain(apps), Diagnosis::SharedResource)
        }))
    }
}
