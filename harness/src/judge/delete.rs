//! `delete-stuck`: deleting the root does not end.

use std::collections::BTreeSet;

use super::finding::{brief, named, some_of};
use super::waits::missing::{Action, plural};
use super::{Finding, Progress, Ruling, rbac};
use crate::history::Question;
use crate::judge::World;
use crate::model::{App, Code, Json, Key, Object, workload, workload::Need};

/// Kubernetes and Argo CD remove these themselves, once what they guard has gone.
fn is_stock(finalizer: &str) -> bool {
    let owner = finalizer.split('/').next().unwrap_or_default();
    matches!(owner, "foregroundDeletion" | "orphan" | "kubernetes")
        || owner.ends_with("kubernetes.io")
        || owner.ends_with("argocd.argoproj.io")
}

/// The finalizer that keeps an object which is being deleted, if some operator must remove it.
pub fn foreign_finalizer(object: &Object) -> Option<&str> {
    object.texts("/metadata/finalizers").find(|name| object.is_terminating() && !is_stock(name))
}

/// Objects that are being deleted, each with a finalizer that some operator must remove.
fn held(world: &World) -> Vec<(&Object, &str)> {
    world.objects.iter().filter_map(|(_, object)| Some((object, foreign_finalizer(object)?))).collect()
}

/// A delete hook that cannot start, and what it lacks. Nothing is created any more, so it never will.
fn blocked_hook(world: &World) -> Option<(Key, Need)> {
    let is_new =
        |job: &&Object| world.step.before.get(&job.key()).is_none_or(|old| old.uid() != job.uid()) && !job.holds("Complete");
    world.objects.of_kind("batch", "Job").filter(is_new).find_map(|job| {
        let key = job.key();
        let account =
            workload::account(job).filter(|account| world.objects.get(account).is_none() && world.pods_of(&key).next().is_none());
        let unmet = world
            .pods_of(&key)
            .filter(|pod| pod.text("/status/phase") == "Pending")
            .flat_map(|pod| workload::unmet(pod, &world.objects))
            .next();
        Some((key, account.map(Need::whole).or(unmet.map(|unmet| unmet.need))?))
    })
}

fn release_questions(world: &World, object: &Object, pod: &Object) -> Vec<Question> {
    let key = object.key();
    Action::new(&["update", "patch"], &key.group, &plural(world, &key), &key.namespace, &key.name).by(pod)
}

fn running_pods(world: &World) -> impl Iterator<Item = &Object> {
    world.objects.of_kind("", "Pod").filter(|pod| !world.is_infrastructure(pod) && !workload::is_finished(pod))
}

fn is_gone(world: &World) -> bool {
    world.objects.get(&world.root).is_none() && !world.apps().any(|app| app.0.is_terminating())
}

pub fn progress(world: &World) -> Progress {
    let held = held(world);
    let questions: BTreeSet<_> =
        held.iter().flat_map(|(object, _)| running_pods(world).flat_map(|pod| release_questions(world, object, pod))).collect();
    let unanswered: Vec<_> = questions.iter().filter(|question| !world.answers.contains_key(question)).cloned().collect();
    let may_be_released = !world.header.simulated && questions.iter().any(|question| world.answers.get(question) == Some(&true));
    match held.first() {
        None if is_gone(world) => Progress::Done,
        None if blocked_hook(world).is_some() => Progress::Stuck,
        None => Progress::Waiting("objects are being deleted".into()),
        Some(_) if !unanswered.is_empty() => Progress::Ask(unanswered),
        Some((object, finalizer)) if may_be_released || running_pods(world).any(Object::is_terminating) => {
            Progress::Waiting(format!("{} is held by {finalizer}", object.key()))
        }
        Some(_) => Progress::Stuck,
    }
}

pub fn rule(world: &World) -> Ruling {
    let held = held(world);
    let mut ruling = Ruling { reached: is_gone(world) && held.is_empty(), ..Ruling::default() };
    for (object, finalizer) in &held {
        let key = object.key();
        // Judged by what was rendered: the bindings may have been deleted already.
        let had_the_right = |(pod, _): &&(Object, Key)| {
            !world.is_infrastructure(pod)
                && release_questions(world, object, pod).iter().any(|question| rbac::grant(world, question).is_some())
        };
        let operator = world.started_pods.values().find(had_the_right).map(|(_, workload)| workload);
        match operator {
            Some(operator) if world.header.simulated => {
                ruling.undecided.push(format!("{key} is held by {finalizer}, which {operator} may remove; its containers do not run here. Use --provider kind"));
            }
            _ => {
                let advice = match operator {
                    Some(operator) => format!(
                        "Put {} and its rights in an earlier wave than this object: waves are deleted in reverse.",
                        named(world, operator)
                    ),
                    None => "Leave the finalizer out of the manifest, or install what removes it with --prerequisite.".into(),
                };
                let message = format!(
                    "{} is held by the finalizer {finalizer}, and nothing removes it\n  so {} is never deleted",
                    named(world, &key),
                    world.root
                );
                ruling.findings.push(Finding::new(world, Code::DeleteStuck, message, [&key, &world.root]).advise(advice));
            }
        }
    }
    if !ruling.reached && held.is_empty() {
        ruling.findings.push(still_there(world));
    }
    let is_left = |(key, object): &(&Key, &Object)| {
        let is_automatic = matches!(key.kind.as_str(), "Event" | "PersistentVolume")
            || ["default", "kube-root-ca.crt"].contains(&key.name.as_str());
        !world.baseline.contains(key)
            && !is_automatic
            && !object.is_terminating()
            && object.owner().is_none()
            && !world.is_infrastructure(object)
    };
    let leftovers: Vec<_> = world.objects.iter().filter(is_left).map(|(key, _)| key.to_string()).collect();
    ruling.notes.extend(
        (ruling.reached && !leftovers.is_empty()).then(|| format!("left behind after the delete: {}", leftovers.join(", "))),
    );
    ruling
}

fn still_there(world: &World) -> Finding {
    if let Some((job, need)) = blocked_hook(world) {
        let message = format!(
            "the delete hook {} cannot start: {need} is gone\n  so its Application keeps its delete-hook finalizer",
            named(world, &job)
        );
        let advice = format!("Make {} a hook of the same kind, so that it is created again for the Job.", need.object);
        return Finding::new(world, Code::DeleteStuck, message, [&job, &need.object]).advise(advice);
    }
    let terminating: Vec<_> =
        world.objects.iter().filter(|(key, object)| object.is_terminating() && **key != world.root).collect();
    // A Namespace keeps its own in `spec`.
    let finalizers_of = |object: &Object| some_of(object.texts("/metadata/finalizers").chain(object.texts("/spec/finalizers")));
    let holders = terminating.iter().map(|(key, object)| format!("{} (finalizer {})", named(world, key), finalizers_of(object)));
    let errors = world.apps().flat_map(App::errors).map(|error| brief(error.text("/message")));
    let hooks = running_pods(world)
        .filter(|pod| world.step.before.get(&pod.key()).is_none())
        .map(|pod| format!("{} has not finished", world.objects.workload_of(pod)));
    let details: String = holders.chain(errors).chain(hooks).take(8).map(|line| format!("\n  {line}")).collect();
    let finalizers = world.objects.get(&world.root).map(finalizers_of).unwrap_or_default();
    let message = format!("{} is still held by {finalizers} after {} s{details}", world.root, world.step.bound / 1000);
    let objects = terminating.iter().map(|(key, _)| *key).chain([&world.root]);
    Finding::new(world, Code::DeleteStuck, message, objects)
        .advise("See what holds these objects, and whether a delete hook can still run.")
}
