//! `egress`: a pod reached for a host outside a disconnected cluster.

use std::collections::BTreeSet;

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::words::named;
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Key, Pod};

pub struct Egress;

impl Rule for Egress {
    fn claim(&self) -> ClaimName {
        ClaimName::Confined
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn is_of_the_whole_run(&self) -> bool {
        true
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        if !world.header.disconnected || !world.runs_containers() && world.started_pods.is_empty() {
            return Answer::default();
        } else if !world.runs_containers() {
            return Answer::assumed("the containers, which did not run, reach for nothing outside");
        } else if !world.has_records_of(EvidenceKind::Lookups) && !world.is_format_1() {
            return Answer::doubt(format!("the history has no {}", EvidenceKind::Lookups.words()));
        }
        // A pod whose init container asks, and waits, has not started.
        let starting: Vec<_> = world.objects.of_kind("", "Pod").map(|pod| (pod, world.objects.workload_of(pod))).collect();
        let started = world.started_pods.values().map(|(pod, workload)| (pod, workload));
        let pods = started.chain(starting.iter().map(|(pod, workload)| (*pod, workload)));
        let with_asker = |(host, address): (String, String)| {
            let (_, workload) =
                pods.clone().find(|(pod, _)| Pod(pod).address() == address && !world.baseline.contains(&pod.key()))?;
            Some((host, workload))
        };
        let describe = |(host, workload): (String, &Key)| {
            let verb = if host.parse::<std::net::IpAddr>().is_ok() { "tried to reach" } else { "looked up" };
            let message = format!("{} {verb} {host}, which is outside the cluster", named(world, workload));
            Fault::new(Code::Egress, message, [workload], Diagnosis::EgressByPod)
        };
        let found: BTreeSet<_> = end.evidence.lookups.outside(world).into_iter().filter_map(with_asker).collect();
        Answer::faults(found.into_iter().map(describe)).showing("no pod reached outside")
    }
}
