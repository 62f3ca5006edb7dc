//! `data-loss`: after an upgrade a workload runs on a new, empty volume, and nothing mounts the old one.
//!
//! Nothing was deleted, which is how a StatefulSet or its claim template is renamed.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::words::named;
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Key, Object, Pod, Step, Store, Workload};

pub struct AbandonedClaims;

impl Rule for AbandonedClaims {
    fn claim(&self) -> ClaimName {
        ClaimName::Kept
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Barriers]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        if !end.reached || !world.is_in(&Step::Upgrade) {
            return Answer::default();
        }
        let (before, now) = (mounts(&world.step.before), mounts(&world.objects));
        let is_left = |old: &&Mount| {
            world.objects.get(&old.claim).is_some_and(|claim| !claim.is_terminating())
                && now.iter().all(|new| new.claim != old.claim)
        };
        let describe = |old: &Mount| {
            let takes_its_place = |new: &&Mount| {
                new.path == old.path && new.claim.namespace == old.claim.namespace && world.step.before.get(&new.claim).is_none()
            };
            let new = now.iter().find(takes_its_place)?;
            let workload = world.objects.workload_of(new.pod);
            let message = format!(
                "{} is no longer mounted after the upgrade, and its data is left behind\n  {} has the new, empty {} at {}",
                named(world, &old.claim),
                named(world, &workload),
                new.claim,
                new.path
            );
            Some(Fault::new(Code::DataLoss, message, [&old.claim, &workload], Diagnosis::AbandonedClaim))
        };
        Answer::faults(before.iter().filter(is_left).filter_map(describe))
    }
}

struct Mount<'a> {
    pod: &'a Object,
    claim: Key,
    path: &'a str,
}

fn mounts(objects: &Store) -> Vec<Mount<'_>> {
    let pods = objects.of_kind("", "Pod").filter(|pod| Pod(pod).is_long_running() && !pod.is_terminating());
    pods.flat_map(|pod| Workload(pod).mounted_claims().into_iter().map(move |(claim, path)| Mount { pod, claim, path })).collect()
}
