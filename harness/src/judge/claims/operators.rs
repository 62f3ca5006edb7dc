//! `unhealthy`: a Subscription has no working operator, although Argo CD calls it Healthy.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{platform, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::openshift::olm;
use crate::model::{Code, Json, Part};

pub struct Operators;

impl Rule for Operators {
    fn claim(&self) -> ClaimName {
        ClaimName::Running
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, mut answer) = (end.world, Answer::default());
        if !end.is_converged() || !world.has_stand_in(Part::Olm) {
            return answer;
        }
        // An OperatorGroup of the subject's also breaks the operators that were there before.
        let concerns = |namespace: &str| {
            world.manifests().any(|(_, found)| found.key().group == olm::GROUP && found.namespace() == namespace)
        };
        for subscription in world.objects.of_kind(olm::GROUP, "Subscription").filter(|found| concerns(found.namespace())) {
            let (key, version) = (subscription.key(), olm::version_of(&world.header.operators, subscription));
            let failed = world.objects.get(&version).filter(|csv| csv.text("/status/phase") == "Failed");
            let failure =
                failed.map(|csv| format!("{version} is Failed: {}: {}", csv.text("/status/reason"), csv.text("/status/message")));
            if let Some(why) = failure.or_else(|| platform::complaint(world, subscription)) {
                let message = format!("{} has no working operator: {why}\n  yet Argo CD calls it Healthy", named(world, &key));
                let groups: Vec<_> = olm::groups(&world.objects, &key.namespace).iter().map(|group| group.key()).collect();
                answer.faults.push(Fault::new(
                    Code::Unhealthy,
                    message,
                    [&key].into_iter().chain(&groups),
                    Diagnosis::Unhealthy(key.clone()),
                ));
            }
        }
        answer
    }
}
