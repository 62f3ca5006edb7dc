//! The workloads that have the right to bring something about, and whether they will get to.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Analysis, State, Vertex, Wait, flags, timers};
use crate::judge::evidence::{World, rbac::Action, words::named};
use crate::model::workload::{self, Need};
use crate::model::{Json, Key, Object, Pod, Workload, position};

impl Analysis<'_> {
    /// The workloads that could take `action`: now, on their schedule, or once they have been started.
    pub(super) fn producers(&mut self, wanted: &Wait, action: &Action) -> Vec<Wait> {
        let world = self.world;
        let mut found = BTreeSet::new();
        let is_granted = |workload: &Object| action.is_granted_to(world, workload);
        let runs_or_will =
            |object: &&Object| !workload::is_finished(object) && !object.holds("Complete") && !object.holds("Failed");
        let live = world
            .objects
            .iter()
            .map(|(_, object)| object)
            .filter(|object| workload::pod_template(object).is_some())
            .filter(runs_or_will);
        for object in live.filter(|object| !world.is_infrastructure(object) && Workload(object).replicas() != Some(0)) {
            // The server knows the rights of now. The manifests know those that a later wave will grant.
            if action.by(object).into_iter().filter(|question| self.may(question.clone())).count() > 0 || is_granted(object) {
                found.insert(world.objects.workload_of(object));
            }
        }
        let has_run = |key: &Key| {
            world
                .started_pods
                .values()
                .any(|(_, workload)| workload == key || key.name.ends_with('-') && workload.name.starts_with(&key.name))
        };
        let unstarted = world
            .manifests()
            .map(|(_, object)| object)
            .filter(|object| workload::pod_template(object).is_some() && position(object).is_some());
        found.extend(
            unstarted
                .filter(|object| world.objects.get(&object.key()).is_none() && !has_run(&object.key()) && is_granted(object))
                .map(Object::key),
        );
        if !world.runs_containers() {
            let simulated = world.started_pods.values().filter(|(pod, _)| !world.is_infrastructure(pod) && is_granted(pod));
            found.extend(simulated.map(|(_, workload)| workload.clone()));
            // A declaration is the whole of what a workload does, and this one has done it.
            found.retain(|key| {
                !(world.is_declared(key)
                    && has_run(key)
                    && world.pods_of(key).all(|pod| workload::is_finished(pod) || pod.holds("Ready")))
            });
        }
        found.retain(|key| !is_due_too_late(world, key));
        found.into_iter().map(|workload| Wait::Producer(workload, wanted.clone().into())).collect()
    }

    pub(super) fn producer(&mut self, key: &Key, wanted: &Wait) -> Vertex {
        let world = self.world;
        let may = format!(
            "{} has the right to {}",
            named(world, key),
            if matches!(wanted, Wait::Ready(_)) { "look after it" } else { "create it" }
        );
        let is_up = |pod: &Object| Pod(pod).is_running();
        let has_started =
            world.started_pods.values().any(|(pod, workload)| workload == key && (!world.runs_containers() || is_up(pod)));
        if !has_started && key.kind != "CronJob" {
            let start =
                if world.objects.get(key).is_some() { Wait::Ready(key.clone()) } else { Wait::Missing(Need::whole(key.clone())) };
            return Vertex::all(vec![start], format!("{may}, and is its likely producer, but has not started"));
        }
        if world.runs_containers() || world.is_declared(key) {
            return Vertex::new(State::Moving, format!("{key} may yet provide {}", describe(wanted)));
        }
        let declaration = match wanted {
            Wait::Missing(need) => flags::dummy(world, &need.object).map(|created| {
                let declared = json!({"workload": flags::pattern_for(world, key), "creates": [created]}).to_string();
                format!(", or declare it: --simulate {}", crate::command::shell_words([declared]))
            }),
            Wait::Kind(kind) => Some(format!(", or supply a lenient CRD: {}", flags::definition(world, kind))),
            _ => None,
        };
        let declaration = declaration.unwrap_or_default();
        Vertex::new(
            State::Undecided,
            format!("{} depends on {key}, whose containers do not run here. Use --provider kind{declaration}", describe(wanted)),
        )
    }
}

/// A CronJob that has not run, and will not within the time bound.
fn is_due_too_late(world: &World, key: &Key) -> bool {
    let job = world.objects.get(key).or_else(|| Some(world.rendered(key)?.1)).filter(|_| key.kind == "CronJob");
    let is_late = |job: &Object| {
        job.is_true("/spec/suspend") || timers::next_run(world, job).is_some_and(|second| world.is_after_the_bound(second))
    };
    world.trusts_silence() && job.is_some_and(|job| is_late(job) && !job.has("/status/lastScheduleTime"))
}

/// A CronJob that would be a producer, had it the time.
pub fn too_late(world: &World, action: &Action) -> Option<Key> {
    let entitled = world.objects.of_kind("batch", "CronJob").filter(|job| action.is_granted_to(world, job));
    entitled.map(Object::key).find(|key| is_due_too_late(world, key))
}

/// Leaves out the simulated workloads that have the right only by the way, so that no bystander is named.
/// Those that have not started stay, since whether they can start decides between a deadlock and no verdict; but not
/// if another lead rules a deadlock out.
pub fn likeliest(world: &World, producers: Vec<Wait>, name: &str, has_other_lead: bool) -> Vec<Wait> {
    let likelihood = |producer: &Wait| {
        let key = producer.subject(world);
        let (pod, _) = world.started_pods.values().find(|(_, workload)| *workload == key)?;
        let is_named = |container: &serde_json::Value| {
            let values = container.list("/env").iter().map(|variable| variable.text("/value"));
            workload::arguments(container).into_iter().chain(values).any(|text| text.contains(name))
        };
        let is_simulated = !world.runs_containers() && !world.is_declared(&key) && world.trusts_silence();
        is_simulated.then(|| (workload::containers(pod).any(is_named), !Pod(pod).is_long_running()))
    };
    let best = producers.iter().filter_map(likelihood).max();
    let is_likely = |found: (bool, bool)| Some(found) == best && (found.0 || !has_other_lead);
    let may_stay = |producer: &Wait| {
        let key = producer.subject(world);
        let can_act = key.kind == "CronJob" || world.started_pods.values().any(|(_, workload)| *workload == key);
        can_act || !has_other_lead || !world.trusts_silence()
    };
    producers.into_iter().filter(may_stay).filter(|producer| likelihood(producer).is_none_or(is_likely)).collect()
}

fn describe(node: &Wait) -> String {
    match node {
        Wait::Missing(need) => need.to_string(),
        Wait::Kind(kind) => format!("the definition of {}", kind.kind),
        Wait::App(key) | Wait::Ready(key) | Wait::Producer(key, _) => format!("the health of {key}"),
    }
}
