//! `unhealthy` and `pod-refused`: an object keeps an Application from becoming Healthy.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{
    constraints::Refused, messages::refusal_words, messages::refused_field, waits::Obstacle, words::brief, words::last_words,
    words::named,
};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Key};

pub struct Pods;

impl Rule for Pods {
    fn claim(&self) -> ClaimName {
        ClaimName::Running
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let unhealthy = |key: &Key, why: &str| {
            let more = last_words(world, key).replace(&format!("\n  {why}"), "");
            let message = format!("{} is not healthy: {}{more}", named(world, key), brief(why));
            Fault::new(Code::Unhealthy, message, [key], Diagnosis::Unhealthy(key.clone()))
        };
        let describe = |obstacle: &Obstacle| match obstacle {
            Obstacle::Unhealthy { key, why } => Some(unhealthy(key, why)),
            Obstacle::FailingProbes(key) => Some(unhealthy(key, "its probes keep failing")),
            Obstacle::PodRefused { key, why } if world.is_format_1() => Some(unhealthy(key, why)),
            Obstacle::PodRefused { key, why } => {
                let message = format!("{} is not healthy: its pods are refused: {}", named(world, key), refusal_words(why));
                let diagnosis = Diagnosis::PodRefused { workload: key.clone(), words: why.clone() };
                let field = Refused::field(world, key, why).unwrap_or(refused_field(why).into());
                Some(Fault::new(Code::PodRefused, message, [key], diagnosis).at(&field).formerly(Code::Unhealthy))
            }
            _ => None,
        };
        let asides = end.stall().into_iter().flat_map(|stall| &stall.asides);
        Answer {
            notes: asides.map(|says| format!("beside the failed sync, {says}")).collect(),
            ..Answer::faults(end.obstacles().filter_map(describe))
        }
    }
}
