//! `drift`: an object follows the clock, so a later render will change it though nothing else has changed.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{diff::Difference, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{App, Code, Key, Step};

pub struct Clock;

impl Rule for Clock {
    fn claim(&self) -> ClaimName {
        ClaimName::Stable
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Renders]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let is_candidate = !world.header.steps.iter().skip(world.step.index).any(|step| *step == Step::Upgrade);
        let root = world.objects.get(&world.root).map(App).filter(|_| world.is_in(&Step::Settle) && is_candidate);
        let Some((root, render)) = root.zip(world.renders.get(&world.root)) else { return Answer::default() };
        let describe = |(object, path): &(Key, Vec<String>)| {
            let field = Difference { path: path.clone(), wanted: ().into(), found: ().into() };
            let key = render.keys().find(|key| key.kind == object.kind && key.name == object.name);
            let is_name = field.pointer() == "/metadata/name";
            // The minute may have turned since, and the name with it.
            let key = key.or(is_name.then_some(object))?;
            let is_ignored = !is_name && (root.ignores(key, &field.pointer()) || world.is_ignored_by_settings(key));
            let is_seen = end.evidence.drift.tracks.get(key).is_some_and(|track| !track.rerendered.is_empty());
            let message = format!(
                "{} of {} follows the clock: a render on another day gives another value\n  so {} goes OutOfSync whenever it is rendered anew",
                field.field(),
                named(world, key),
                world.root
            );
            (!is_ignored && !is_seen)
                .then(|| Fault::new(Code::Drift, message, [key, &world.root], Diagnosis::ClockBound).at_path(path))
        };
        Answer::faults(world.clock_bound.iter().filter_map(describe))
    }
}
