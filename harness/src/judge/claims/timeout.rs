//! `timeout`: the bound passed while things were still moving, and nothing more exact is proved.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{waits::Analysis, waits::State, waits::Wait, words::last_words, words::named, words::some_of};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Key};

pub struct Timeout;

impl Rule for Timeout {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        Answer::faults(end.stalled.iter().filter(|(_, stall)| stall.is_timeout).map(|(analysis, _)| describe(analysis)))
    }
}

fn describe(analysis: &Analysis) -> Fault {
    const LINES: usize = 12;
    let world = analysis.world;
    let (mut objects, mut lines): (Vec<Key>, Vec<String>) = Default::default();
    for (wait, vertex) in analysis.vertices.iter().rev().filter(|(_, vertex)| !vertex.says.is_empty()) {
        let mut said = String::new();
        if let (Wait::Ready(_) | Wait::App(_), State::Moving) = (wait, &vertex.state) {
            let key = wait.subject(world);
            said = last_words(world, &key).replace('\n', "\n  ");
            objects.push(key);
        }
        lines.push(format!("\n  {}{said}", vertex.says));
    }
    lines.dedup();
    objects.dedup();
    let awaited = if objects.is_empty() { world.root.to_string() } else { some_of(objects.iter().map(|key| named(world, key))) };
    let details: String = lines.into_iter().take(LINES).collect();
    let message = format!("not converged after {}; still waiting for {awaited}{details}", world.bound_in_words());
    Fault::new(Code::Timeout, message, objects.iter().chain([&world.root]), Diagnosis::Timeout)
}
