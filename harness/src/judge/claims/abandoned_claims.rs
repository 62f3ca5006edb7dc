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
        let is_left = |claim: &&Key| {
            world.objects.get(claim).is_some_and(|live| !live.is_terminating())
                && now.iter().all(|new| new.claim.as_ref() != Some(claim))
        };
        let is_new =
            |mount: &&Mount| !before.iter().any(|old| old.claim == mount.claim && (old.claim.is_some() || old.is_at(mount)));
        let mut answer = Answer::default();
        for (old, claim) in before.iter().filter_map(|old| Some((old, old.claim.as_ref().filter(is_left)?))) {
            let headline = format!("{} is no longer mounted after the upgrade, and its data is left behind", named(world, claim));
            let Some(new) = now.iter().filter(is_new).find(|new| new.is_at(old)) else {
                answer.notes.push(headline);
                continue;
            };
            let (workload, volume) =
                (world.objects.workload_of(new.pod), new.claim.as_ref().map_or("emptyDir".into(), Key::to_string));
            let message = format!("{headline}\n  {} has a new {volume} at {}", named(world, &workload), new.path);
            answer.faults.push(Fault::new(Code::DataLoss, message, [claim, &workload], Diagnosis::AbandonedClaim));
        }
        answer
    }
}

struct Mount<'a> {
    pod: &'a Object,
    path: &'a str,
    /// `None` for an `emptyDir`.
    claim: Option<Key>,
}

impl Mount<'_> {
    fn is_at(&self, other: &Self) -> bool {
        self.path == other.path && self.pod.namespace() == other.pod.namespace()
    }
}

fn mounts(objects: &Store) -> Vec<Mount<'_>> {
    let pods = objects.of_kind("", "Pod").filter(|pod| Pod(pod).is_long_running() && !pod.is_terminating());
    pods.flat_map(|pod| Workload(pod).data_mounts().into_iter().map(move |(path, claim)| Mount { pod, path, claim })).collect()
}
