//! How the deletion of the root stands.

use std::collections::BTreeSet;

use super::{Progress, World, rbac::Action};
use crate::history::Request;
use crate::model::workload::{self, Need};
use crate::model::{Json, Key, Object, Pod};

/// Kubernetes and Argo CD remove these themselves, once what they guard has gone.
fn is_stock(finalizer: &str) -> bool {
    let owner = finalizer.split('/').next().unwrap_or_default();
    matches!(owner, "foregroundDeletion" | "orphan" | "kubernetes")
        || owner == "customresourcecleanup.apiextensions.k8s.io"
        || owner.ends_with("kubernetes.io")
        || owner.ends_with("argocd.argoproj.io")
}

/// The finalizer that keeps an object which is being deleted, if some operator must remove it.
pub fn foreign_finalizer(object: &Object) -> Option<&str> {
    object.texts("/metadata/finalizers").find(|name| object.is_terminating() && !is_stock(name))
}

/// Objects that are being deleted, each with a finalizer that some operator must remove.
pub fn held(world: &World) -> Vec<(&Object, &str)> {
    world.objects.iter().filter_map(|(_, object)| Some((object, foreign_finalizer(object)?))).collect()
}

/// The Jobs that the deletion has brought, and that have not succeeded.
pub fn unfinished_hooks(world: &World) -> impl Iterator<Item = &Object> {
    let is_new = |job: &&Object| world.step.before.get(&job.key()).is_none_or(|old| old.uid() != job.uid());
    world.objects.of_kind("batch", "Job").filter(is_new).filter(|job| !job.holds("Complete"))
}

/// A delete hook that cannot start, and what it lacks. Nothing is created any more, so it never will.
pub fn blocked_hook(world: &World) -> Option<(Key, Need)> {
    unfinished_hooks(world).find_map(|job| {
        let key = job.key();
        let account =
            workload::account(job).filter(|account| world.objects.get(account).is_none() && world.pods_of(&key).next().is_none());
        let unmet =
            world.pods_of(&key).filter(|pod| Pod(pod).is_pending()).flat_map(|pod| workload::unmet(pod, &world.objects)).next();
        Some((key, account.map(Need::whole).or(unmet.map(|unmet| unmet.need))?))
    })
}

/// The last deletion that admission turned away, of an object that is still there.
pub fn refused_deletion(world: &World) -> Option<&Request> {
    let is_by_admission = |request: &&Request| request.verb == "delete" && !request.denied && !matches!(request.code, 404 | 409);
    world.step.refusals.iter().filter(is_by_admission).rfind(|request| world.objects.get(&request.object).is_some())
}

pub fn running_pods(world: &World) -> impl Iterator<Item = &Object> {
    world.objects.of_kind("", "Pod").filter(|pod| !world.is_infrastructure(pod) && !workload::is_finished(pod))
}

/// A spoke's own Application may have the root's name.
pub fn root(world: &World) -> Option<&Object> {
    world.objects.get(&world.root).filter(|_| !world.is_spoke() || world.is_visiting(&world.root))
}

fn is_gone(world: &World) -> bool {
    root(world).is_none() && !world.apps().any(|app| app.0.is_terminating())
}

pub fn has_ended(world: &World) -> bool {
    is_gone(world) && held(world).is_empty()
}

/// `None` if nothing that has a name of its own holds the deletion up, and it has not ended.
pub fn progress(world: &World) -> Option<Progress> {
    let held = held(world);
    let questions: BTreeSet<_> = held
        .iter()
        .flat_map(|(object, _)| running_pods(world).flat_map(|pod| Action::change(world, &object.key()).by(pod)))
        .collect();
    let unanswered: Vec<_> = questions.iter().filter(|question| !world.answers.contains_key(question)).cloned().collect();
    let may_be_released = world.runs_containers() && questions.iter().any(|question| world.answers.get(question) == Some(&true));
    Some(match held.first() {
        None if is_gone(world) => Progress::Done,
        None if blocked_hook(world).is_some() => Progress::Stuck,
        None => return None,
        Some(_) if !unanswered.is_empty() => Progress::Ask(unanswered),
        Some((object, finalizer)) if may_be_released || running_pods(world).any(Object::is_terminating) => {
            Progress::Waiting(format!("{} is held by {finalizer}", object.key()))
        }
        Some(_) => Progress::Stuck,
    })
}
