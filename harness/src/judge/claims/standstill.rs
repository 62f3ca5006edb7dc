//! `deadlock` and `timeout`: nothing is missing and nothing has failed, yet nothing moves in time.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{waits::Analysis, waits::Obstacle, words::NOTHING_SAID, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::Code;

pub struct Standstill;

impl Rule for Standstill {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let Some((analysis, stall)) = &end.stalled else { return Answer::default() };
        let mut faults: Vec<_> = stall.obstacles.iter().filter_map(|obstacle| describe(analysis, obstacle)).collect();
        // The pods of one workload stand still for one reason.
        faults.dedup_by(|later, earlier| later.objects == earlier.objects);
        Answer::faults(faults)
    }
}

fn describe(analysis: &Analysis, obstacle: &Obstacle) -> Option<Fault> {
    let world = analysis.world;
    let fault = |code, key, cause: String, diagnosis| {
        let effects: String = analysis.consequences(obstacle).iter().map(|says| format!("\n  so {says}")).collect();
        Fault::new(code, format!("{} {cause}{effects}", named(world, key)), [key, &world.root], diagnosis).formerly(Code::Timeout)
    };
    Some(match obstacle {
        Obstacle::Silent { key, said } => fault(
            Code::Deadlock,
            key,
            format!("stands still, and nothing is left that could move it: {said}"),
            Diagnosis::Silent(said != NOTHING_SAID),
        ),
        Obstacle::Uninstalled { key, why } => {
            fault(Code::Deadlock, key, format!("is never installed: {why}"), Diagnosis::Unhealthy(key.clone()))
        }
        Obstacle::Unplaceable { key, said, is_rollout } => {
            let what = match is_rollout {
                true => "cannot roll out: no old pod goes until a new one is ready, and no node takes a new one",
                false => "has a pod that no node takes, however many there are",
            };
            let diagnosis = Diagnosis::Unplaceable { workload: key.clone(), is_rollout: *is_rollout };
            fault(Code::Deadlock, key, format!("{what}: {said}"), diagnosis).at("affinity")
        }
        Obstacle::LateTimer { key, timer, second } => {
            let cause = format!("cannot be ready within {}: {timer} is due {second} s into the step", world.bound_in_words());
            fault(Code::Timeout, key, cause, Diagnosis::LateTimer(*second)).formerly(None)
        }
        _ => return None,
    })
}
