//! `pod-refused`: a converged workload could not start its next pod.
//!
//! Healthy says nothing about a CronJob that has not run, or about a Secret that was deleted after the pods had read it.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, messages, rbac, secrets, waits::missing, words::brief, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Object, Workload, is_hook, workload, workload::Need};

pub struct Startable;

impl Rule for Startable {
    fn claim(&self) -> ClaimName {
        ClaimName::Running
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders, EvidenceKind::Barriers]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let mut answer = Answer::default();
        let live = world.manifests().filter(|(_, manifest)| end.is_converged() && !is_hook(manifest));
        let live = live.filter_map(|(_, manifest)| Workload::of(world.objects.get(&manifest.key())?));
        // A custom resource that embeds a template leaves it to its operator what becomes of that.
        for workload in live.filter(|found| found.is_stock() && !found.runs_once() && !found.is_switched_off()) {
            let key = workload.0.key();
            let name = named(world, &key);
            if let Some((container, port)) = workload.unknown_probe_port() {
                let message = format!(
                    "{name} can never be ready: a probe of container {container} names the port {port}, which it does not have"
                );
                answer.faults.push(Fault::new(Code::Unhealthy, message, [&key], Diagnosis::UnknownPort));
            }
            let refusal = world
                .step
                .refused_pods
                .get(&key)
                // A pod beyond the wanted number may exceed a quota, and a StatefulSet's lacks its claims.
                .filter(|words| key.group != "apps" || messages::is_by_constraints(words))
                .filter(|words| messages::webhook_in(words).is_none() && !messages::is_too_early(words));
            let refused = |words: &str| Diagnosis::PodRefused { workload: key.clone(), words: words.into() };
            let (message, diagnosis) = match (lacked_by(world, workload), refusal, workload::breaks_non_root_policy(workload.0)) {
                (Some(need), ..) if may_yet_be_made(world, &need) => {
                    answer.assumed = Some(format!("something makes {need} before {key} needs it"));
                    continue;
                }
                (Some(need), ..) => {
                    let is_spent_hook = world.rendered(&need.object).is_some_and(|(_, manifest)| is_hook(manifest));
                    let fate = if is_spent_hook {
                        "is a hook, and is not there between syncs"
                    } else {
                        "does not exist, and nothing creates it"
                    };
                    (format!("{name} cannot start a pod: {need} {fate}"), Diagnosis::PodLacks(need))
                }
                (None, Some(words), _) => {
                    (format!("the pods of {name} would be refused: {}", brief(&messages::refusal_words(words))), refused(words))
                }
                (None, None, Some(container)) => {
                    let why = format!("container {container} must not run as root, and its user is 0");
                    (format!("the pods of {name} would be refused: {why}"), refused(&why))
                }
                (None, None, None) => continue,
            };
            let lacked = if let Diagnosis::PodLacks(need) = &diagnosis { Some(need.object.clone()) } else { None };
            answer.faults.push(Fault::new(Code::PodRefused, message, [&key].into_iter().chain(&lacked), diagnosis));
        }
        answer
    }
}

fn lacked_by(world: &World, owner: Workload) -> Option<Need> {
    let pod = owner.pod();
    // A StatefulSet's own claims replace volumes of the same name.
    let claims = workload::claims(&pod).filter(|_| owner.0.kind() != "StatefulSet");
    let whole = workload::account(&pod).into_iter().chain(claims).chain(owner.classes());
    let absent = whole.filter(|key| !key.is_automatic() && world.objects.get(key).is_none()).map(Need::whole);
    let unmet = workload::unmet(&pod, &world.objects).into_iter().map(|unmet| unmet.need);
    absent.chain(unmet).find(|need| !missing::is_made_by_kubernetes(world, need))
}

/// Whether a workload has the right to create it, or some object asks an operator for it. A hook has had its turn.
fn may_yet_be_made(world: &World, need: &Need) -> bool {
    let has_its_turn = |maker: &&Object| match Workload::of(maker) {
        Some(_) if world.is_infrastructure(maker) => false,
        Some(_) => !world.runs_containers() || !(workload::is_finished(maker) || maker.holds("Complete")),
        None => false,
    };
    let mut makers = world.objects.iter().map(|(_, object)| object).chain(world.started_pods.values().map(|(pod, _)| pod));
    world.rendered(&need.object).is_none_or(|(_, manifest)| !is_hook(manifest))
        && secrets::omitter(world, need).is_none()
        && (makers.any(|maker| has_its_turn(&maker) && rbac::may_create(world, maker, &need.object))
            || missing::request_for(world, &need.object).is_some())
}
