//! `unhealthy`: a container that was ready did not stay up.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{words::last_words, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Step, Workload};

pub struct StayingUp;

impl Rule for StayingUp {
    fn claim(&self) -> ClaimName {
        ClaimName::Running
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Barriers]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, containers) = (end.world, &end.evidence.containers);
        if !world.runs_containers() {
            let has_pods = world.manifests().any(|(_, manifest)| Workload::of(manifest).is_some());
            return if has_pods {
                Answer::assumed("containers, which did not run, start and stay up")
            } else {
                Answer::default()
            };
        }
        let mut answer = Answer::default();
        for ((pod, container), restarts) in &containers.restarts {
            let Some((_, key)) = world.started_pods.get(pod) else { continue };
            let exit = restarts.exit_code.map(|code| format!(", last with code {code}")).unwrap_or_default();
            let (why, diagnosis) = match restarts.by_liveness_probe {
                true => ("failed its liveness probe, and was killed".into(), Diagnosis::KilledByProbe),
                false => (format!("exited {} time(s){exit}", restarts.count), Diagnosis::Unhealthy(key.clone())),
            };
            let headline = format!("{} does not stay up: container {container} {why} after it was ready", named(world, key));
            match world.servers.starvation().filter(|_| restarts.by_liveness_probe && restarts.has_timed_out) {
                Some(share) => answer
                    .doubts
                    .push(format!("{headline}, but this machine was short of CPU for {share}% of that time. Run fewer --jobs")),
                None if restarts.is_a_fall() => {
                    answer.faults.push(Fault::new(Code::Unhealthy, headline + &last_words(world, key), [key], diagnosis))
                }
                None => answer.notes.push(format!("container {container} of {key} {why}, and then stayed up")),
            }
        }
        let Some(watched) = containers.watched(world).filter(|_| end.is_converged()) else { return answer };
        if world.is_in(&Step::Settle) && !end.evidence.is_cut_short() {
            answer.doubts.extend(containers.unprobed(world).map(|(key, left)| {
                format!(
                    "the liveness probe of {key} had no chance to fail within the time bound. Raise --timeout by {} s",
                    left / 1000 + 1
                )
            }));
        }
        let has_settled = world
            .header
            .steps
            .iter()
            .take(world.step.index + 1)
            .rev()
            .take_while(|step| **step != Step::Upgrade)
            .any(|step| *step == Step::Settle);

        let caveat = if has_settled { "" } else { "; only `settle` waits for their probes" };
        answer.showing(format!("the containers were watched for {} s{caveat}", watched / 1000))
    }
}
