//! `assertion-failed`: an error matched a `forbid` pattern, cured or not.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{words::brief, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::Code;

pub struct Forbid;

impl Rule for Forbid {
    fn claim(&self) -> ClaimName {
        ClaimName::Asserted
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        if world.header.forbid.is_empty() {
            return Answer::default();
        }
        let failures = world.step.failures.iter().map(|failure| (failure.object.clone(), failure.message.as_str()));
        let warnings = world.warnings().map(|event| (event.subject(), event.message()));
        let errors: Vec<_> = failures.chain(warnings).filter(|(key, _)| !world.baseline.contains(key)).collect();
        let matches = world.header.forbid.iter().filter_map(|pattern| {
            let regex = regex::Regex::new(pattern).ok()?;
            let (key, message) = errors.iter().find(|(_, message)| regex.is_match(message))?;
            let message =
                format!("an error about {} matches the forbidden pattern `{pattern}`\n  {}", named(world, key), brief(message));
            Some(Fault::new(Code::AssertionFailed, message, [key], Diagnosis::ForbiddenPattern))
        });
        Answer::faults(matches).showing("no error matched a forbidden pattern")
    }
}
