//! `assertion-failed`: objects did not match a suite's `eventually`, `always` or `never`.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, assertions::Check, assertions::has_simulated_pods, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Assertion, Code, Pattern, Step, glob};

pub struct Assertions;

impl Rule for Assertions {
    fn claim(&self) -> ClaimName {
        ClaimName::Asserted
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, assertions) = (end.world, &end.evidence.assertions);
        let (Some(Step::Assert(assertion)), Some(check)) =
            (world.current_step(), assertions.check(world).filter(|_| !end.evidence.is_beside_assertion))
        else {
            return Answer::default();
        };
        let (wanted, held) = (&assertion.pattern().object, || Answer::default().showing("the assertions held"));
        let (key, message) = match (assertion, &check.breach) {
            (Assertion::Never(_), Some((key, how))) => {
                (Some(key), format!("{} matched what it never should{how}", named(world, key)))
            }
            (_, Some((key, how))) => (Some(key), format!("{} did not always match: it differed{how}", named(world, key))),
            (Assertion::Never(pattern), None) => {
                return why_it_could_not_fail(world, pattern, check).map_or_else(held, Answer::doubt);
            }
            (Assertion::Always(_), None) if !check.named_something => (None, format!("no object was ever called {wanted}")),
            (Assertion::Eventually(_), _) if !assertions.is_met_now(world) => match check.candidates(world).next() {
                Some((key, object)) => (
                    Some(key),
                    format!("{} did not come to match{}", named(world, key), check.mismatch(object).unwrap_or_default()),
                ),
                None => (None, format!("no object is called {wanted}")),
            },
            _ => return held(),
        };
        match check.breach.is_none() && has_simulated_pods(world) {
            true => Answer::doubt(format!(
                "{message}\n  a container might have changed that, and none runs here. Use --provider kind"
            )),
            false => {
                Answer::faults(
                    [Fault::new(Code::AssertionFailed, message, key, Diagnosis::Mismatch).late(check.breach.is_none())],
                )
            }
        }
    }
}

/// A `never` that nothing could have broken proves nothing.
fn why_it_could_not_fail(world: &World, pattern: &Pattern, check: &Check) -> Option<String> {
    let wanted = &pattern.object;
    if check.named_something && !check.was_evaluated {
        let (text, way_out) = (
            pattern.condition.as_deref().unwrap_or_default(),
            "Check its spelling, and guard fields that may be absent with has()",
        );
        return Some(format!("`{text}` could not be evaluated for any version of {wanted}. {way_out}"));
    }
    if check.named_something || world.is_format_1() {
        return None;
    }
    let is_served = |kind: &str| world.kinds.iter().any(|served| glob(kind, served));
    match wanted.split_once('/') {
        Some((kind, _)) if !is_served(kind) => Some(format!(
            "the cluster has no kind {kind}, so `never` could not fail for {wanted}. Check its spelling, or supply its CRD"
        )),
        // With no condition, it says that no such object ever exists. With a wildcard, that none of those is so.
        _ if pattern.has.is_null() && pattern.condition.is_none() || wanted.ends_with("/*") => None,
        _ => Some(format!(
            "no object was ever called {wanted}, so `never` could not fail. Check its name, or leave out `has` and `where`"
        )),
    }
}
