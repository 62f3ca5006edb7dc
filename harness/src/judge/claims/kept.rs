//! `data-loss`: outside the `delete` step, every deletion has a reason, and none loses state.

use std::collections::BTreeMap;

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, platform, words::named, words::some_of};
use crate::judge::fault::{Deletion, Diagnosis, Fault};
use crate::model::{App, CRD, Code, Definition, Key, Object, Step, Workload, has_sync_option, is_hook, workload};

pub struct Kept;

impl Rule for Kept {
    fn claim(&self) -> ClaimName {
        ClaimName::Kept
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders, EvidenceKind::Audit, EvidenceKind::Barriers]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        if world.header.steps.iter().take(world.step.index + 1).any(|step| *step == Step::Delete) {
            return Answer::default();
        }
        let is_newly_terminating = |object: &&Object| {
            object.is_terminating() && world.step.before.get(&object.key()).is_none_or(|old| !old.is_terminating())
        };
        let terminating = world.objects.iter().map(|(_, object)| object).filter(is_newly_terminating);
        let gone: Gone = world
            .step
            .deleted
            .iter()
            .chain(terminating)
            .map(|object| (object.key(), object))
            .filter(|(key, _)| !key.is_automatic() && !platform::is_automatic(world, key))
            .collect();
        let mut answer = Answer::default();
        for (key, object) in &gone {
            if let Some(loss) = loss_of(world, &gone, object) {
                answer.faults.push(describe(world, &gone, object, loss));
            } else if world.ever_rendered.contains(key) && !is_explained(world, &gone, object) {
                answer.doubts.push(format!("{} was deleted, and the history does not show by what", named(world, key)));
            } else if let Some(user) = world.step.deleters.get(key).filter(|user| **user != world.header.controller)
                && world.rendered(key).is_some_and(|(_, manifest)| !is_hook(manifest))
            {
                answer.notes.push(format!("{user} deleted {}, which Argo CD manages", named(world, key)));
            }
        }
        answer.showing("no deletion lost state")
    }
}

/// What the step has deleted or begun to delete, as it was last seen.
type Gone<'a> = BTreeMap<Key, &'a Object>;

/// Whether deleting `holder` deletes `key`.
fn holds(holder: &Object, key: &Key) -> bool {
    holder.key().is("", "Namespace") && holder.name() == key.namespace
        || Definition::of(holder).is_some_and(|crd| crd.defines(key))
}

fn holder_of<'a>(gone: &Gone<'a>, key: &Key) -> Option<&'a Object> {
    gone.values().copied().filter(|object| matches!(object.kind(), "Namespace" | CRD)).find(|holder| holds(holder, key))
}

/// What went with a Namespace or a definition, less what a controller made for something else in it.
fn contents<'a>(gone: &'a Gone, holder: &'a Object) -> impl Iterator<Item = (&'a Key, &'a Object)> {
    let is_derived = |object: &Object| object.owner().is_some_and(|owner| holds(holder, &owner));
    gone.iter().map(|(key, object)| (key, *object)).filter(move |(key, object)| holds(holder, key) && !is_derived(object))
}

/// What is lost with the object, if anything is.
fn loss_of(world: &World, gone: &Gone, object: &Object) -> Option<&'static str> {
    let key = object.key();
    let deleter = world.step.deleters.get(&key);
    // What a workload made and removed again within one step was its own scratch space.
    let has_lasted = world.ever_rendered.contains(&key) || world.step.before.get(&key).is_some();
    let is_subjects_doing = !world.baseline.contains(&key) || deleter.is_some_and(|user| world.is_subjects(user));
    match object.kind() {
        _ if !has_lasted => None,
        "PersistentVolumeClaim" if is_scratch_claim(world, object) => None,
        "PersistentVolumeClaim" if is_subjects_doing || holder_of(gone, &key).is_some() => Some("its data is lost"),
        _ if !is_subjects_doing => None,
        "Namespace" | CRD if is_only_for_hooks(gone, object) => None,
        "Namespace" => Some("all that was in it is lost"),
        CRD => Some("every object of its kind is lost"),
        // Its holder's finding names it.
        _ if holder_of(gone, &key).is_some() => None,
        _ if object.annotation("helm.sh/resource-policy") == Some("keep") && !is_hook(object) => {
            Some("`helm.sh/resource-policy: keep` did not keep it")
        }
        "Pod" => None,
        _ => (world.baseline.contains(&key) && object.owner().is_none()).then_some("what an administrator made is lost"),
    }
}

/// A claim that belongs to one pod, or a hook that only hooks mount.
fn is_scratch_claim(world: &World, claim: &Object) -> bool {
    let mut users = world.manifests().filter(|(_, user)| workload::claims(user).any(|used| used == claim.key())).peekable();
    let is_hooks_own =
        is_hook(claim) && users.peek().is_some() && users.all(|(_, user)| is_hook(user) && Workload(user).runs_once());
    is_hooks_own || claim.owner().is_some_and(|owner| owner.kind == "Pod")
}

/// A hook Namespace in which other hooks do their work, and nothing else is.
fn is_only_for_hooks(gone: &Gone, holder: &Object) -> bool {
    let mut inside = contents(gone, holder).peekable();
    holder.kind() == "Namespace" && is_hook(holder) && inside.peek().is_some() && inside.all(|(_, object)| is_hook(object))
}

fn is_explained(world: &World, gone: &Gone, object: &Object) -> bool {
    let key = object.key();
    let expires = Workload(object).time_to_live().is_some() || object["type"] == "kubernetes.io/service-account-token";
    // Kubernetes' own controllers are not audited. They collect what has lost its owner, its holder or its time.
    world.step.deleters.contains_key(&key)
        || !world.has(EvidenceKind::Audit) && world.rendered(&key).is_none()
        || is_hook(object)
        || expires
        || object.owner().is_some()
        || holder_of(gone, &key).is_some()
        || object.is_terminating()
}

fn deletion_of(world: &World, object: &Object) -> Deletion {
    let key = object.key();
    let by_controller = world.step.deleters.get(&key) == Some(&world.header.controller);
    let is_forced = |app: &Key, manifest| {
        has_sync_option(manifest, "Force=true")
            || world.objects.get(app).is_some_and(|app| App(app).has_sync_option("Force=true"))
    };
    match world.rendered(&key) {
        Some((_, manifest)) if by_controller && is_hook(manifest) => Deletion::Hook,
        Some((app, manifest)) if by_controller && is_forced(app, manifest) => Deletion::Forced,
        None if by_controller => Deletion::Pruned,
        _ => Deletion::Other,
    }
}

fn describe(world: &World, gone: &Gone, object: &Object, loss: &str) -> Fault {
    let (key, deletion) = (object.key(), deletion_of(world, object));
    let fate = if world.objects.get(&key).is_some_and(|new| new.uid() != object.uid()) { "recreated" } else { "deleted" };
    let step = world.current_step().map_or("", Step::name);
    let mut message = format!("{} was {fate} by the {step}, and {loss}", named(world, &key));
    message += &match (deletion, holder_of(gone, &key), world.step.deleters.get(&key)) {
        (Deletion::Hook, ..) => "\n  it is a hook, and Argo CD deletes its hooks on every sync".into(),
        (Deletion::Forced, ..) => "\n  Force=true has Argo CD delete it and create it anew".into(),
        (Deletion::Pruned, ..) => "\n  it is no longer rendered, so Argo CD pruned it".into(),
        (Deletion::Other, Some(holder), _) => format!("\n  it went with {}", holder.key()),
        (Deletion::Other, None, Some(user)) => format!("\n  {user} deleted it"),
        (Deletion::Other, None, None) => String::new(),
    };
    let inside: Vec<_> = contents(gone, object).map(|(key, _)| key).collect();
    if !inside.is_empty() {
        message += &format!("\n  these went with it: {}", some_of(&inside));
    }
    let was_protected =
        |key: &Key| key.kind == "PersistentVolumeClaim" || world.header.keep_uid.iter().any(|pattern| key.matches(pattern));
    let former = was_protected(&key).then_some(Code::AssertionFailed);
    Fault::new(Code::DataLoss, message, [&key].into_iter().chain(inside), Diagnosis::Lost(deletion)).formerly(former)
}
