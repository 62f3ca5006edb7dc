//! `delete-stuck`: deleting the root, or pruning an object, does not end.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, rbac::Action, removal, waits::Obstacle, words::brief, words::named, words::some_of};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{App, Code, Json, Key, Object, Step};

pub struct Removal;

impl Rule for Removal {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        if !world.is_in(&Step::Delete) {
            return Answer::faults(end.obstacles().filter_map(pruned_but_held));
        }
        let (held, mut answer) = (removal::held(world), Answer::default().showing("the deletion of the root ended"));
        for (object, finalizer) in &held {
            let key = object.key();
            // Judged by what was rendered: the bindings may have been deleted already.
            let had_the_right = |(pod, _): &&(Object, Key)| {
                !world.is_infrastructure(pod) && Action::change(world, &key).is_granted_to(world, pod)
            };
            match world.started_pods.values().find(had_the_right).map(|(_, workload)| workload) {
        Some(operator) if !world.runs_containers() => answer.doubts.push(format!(
            "{key} is held by {finalizer}, which {operator} may remove; its containers do not run here. Use --provider kind"
        )),
        operator => {
            let (name, root) = (named(world, &key), &world.root);
            let message = format!("{name} is held by the finalizer {finalizer}, and nothing removes it\n  so {root} is never deleted");
            answer.faults.push(Fault::new(Code::DeleteStuck, message, [&key, root], Diagnosis::Held(operator.cloned())));
        }
    }
        }
        if end.reached {
            answer.notes.extend(leftovers(world));
        } else if held.is_empty() {
            answer.faults.push(still_there(world));
        }
        answer
    }
}

fn pruned_but_held(obstacle: &Obstacle) -> Option<Fault> {
    let Obstacle::Finalizer { key, finalizer } = obstacle else { return None };
    let message =
        format!("{key} was pruned, and is held by the finalizer {finalizer}, which nothing removes\n  so the sync never ends");
    Some(Fault::new(Code::DeleteStuck, message, [key], Diagnosis::PrunedButHeld))
}

fn leftovers(world: &World) -> Option<String> {
    let is_left = |(key, object): &(&Key, &Object)| {
        !world.baseline.contains(key)
            && !key.is_automatic()
            && !object.is_terminating()
            && object.owner().is_none()
            && !world.is_infrastructure(object)
    };
    let left: Vec<_> = world.objects.iter().filter(is_left).map(|(key, _)| key.to_string()).collect();
    (!left.is_empty()).then(|| format!("left behind after the delete: {}", left.join(", ")))
}

fn still_there(world: &World) -> Fault {
    if let Some((job, need)) = removal::blocked_hook(world) {
        let name = named(world, &job);
        let message =
            format!("the delete hook {name} cannot start: {need} is gone\n  so its Application keeps its delete-hook finalizer");
        return Fault::new(Code::DeleteStuck, message, [&job, &need.object], Diagnosis::DeleteHookLacks(need.object.clone()));
    }
    let terminating: Vec<_> =
        world.objects.iter().filter(|(key, object)| object.is_terminating() && **key != world.root).collect();
    // A Namespace keeps its own in `spec`.
    let finalizers_of = |object: &Object| some_of(object.texts("/metadata/finalizers").chain(object.texts("/spec/finalizers")));
    let holders = terminating.iter().map(|(key, object)| format!("{} (finalizer {})", named(world, key), finalizers_of(object)));
    let errors = world.apps().flat_map(App::errors).map(|error| brief(error.message()));
    let hooks = removal::running_pods(world)
        .filter(|pod| world.step.before.get(&pod.key()).is_none())
        .map(|pod| format!("{} has not finished", world.objects.workload_of(pod)));
    let details: String = holders.chain(errors).chain(hooks).take(8).map(|line| format!("\n  {line}")).collect();
    let finalizers = world.objects.get(&world.root).map(finalizers_of).unwrap_or_default();
    let message = format!("{} is still held by {finalizers} after {} s{details}", world.root, world.step.bound / 1000);
    Fault::new(Code::DeleteStuck, message, terminating.iter().map(|(key, _)| *key).chain([&world.root]), Diagnosis::StillThere)
        .late(true)
}
