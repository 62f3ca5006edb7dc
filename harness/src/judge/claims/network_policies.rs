//! Containers that ran where no NetworkPolicy is known to be enforced may be cut off by one elsewhere.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::words::some_of;
use crate::model::Key;

pub struct NetworkPolicies;

impl Rule for NetworkPolicies {
    fn claim(&self) -> ClaimName {
        ClaimName::Running
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let policies: Vec<_> = world.objects.of_kind("networking.k8s.io", "NetworkPolicy").map(|policy| policy.key()).collect();
        // The network of kind's published nodes enforces them. That of assembled ones cannot, and a user's is as it is.
        let is_enforced = world.objects.get(&Key::new("apps", "DaemonSet", "kube-system", "kindnet")).is_some();
        if policies.is_empty() || is_enforced || world.header.is_borrowed || !world.runs_containers() || world.is_format_1() {
            return Answer::default();
        }
        Answer::assumed(&format!(
            "the containers need no traffic that these would block, which nothing here enforced: {}",
            some_of(&policies)
        ))
    }
}
