//! A RollingSync is tested with a switch that a stock Argo CD has off, so the report says so.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{rollout, words::named};

pub struct RollingSync;

impl Rule for RollingSync {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let note = |name| {
            format!(
                "{name} was rolled out step by step. Argo CD ignores a RollingSync unless its ApplicationSet controller runs with --enable-progressive-syncs"
            )
        };
        let sets = end.world.application_sets().filter(|set| rollout::is_rolling(set));
        Answer { notes: sets.map(|set| note(named(end.world, &set.key()))).collect(), ..Answer::default() }
    }
}
