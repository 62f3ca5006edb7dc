//! `delete-stuck`: deleting the root, or pruning an object, does not end.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::messages::{Cause, classify, is_machines};
use crate::judge::evidence::words::{brief, last_said, last_words, named, some_of};
use crate::judge::evidence::{World, platform, rbac::Action, removal, waits::Obstacle};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{App, Code, Json, Key, Object, Step, hook_words, position};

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
        // Its spoke says why.
        let is_held_away = world.apps().any(|app| app.0.is_terminating() && world.is_away(&app.0.key()));
        if end.reached {
            answer.notes.extend(leftovers(world));
        } else if held.is_empty() && !is_held_away {
            match still_there(world) {
                Ok(fault) => answer.faults.push(fault),
                Err(ours) => answer.errors.push(ours),
            }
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
            && !platform::is_automatic(world, key)
            && !object.is_terminating()
            && object.owner().is_none()
            && !world.is_infrastructure(object)
    };
    let left: Vec<_> = world.objects.iter().filter(is_left).map(|(key, _)| key.to_string()).collect();
    (!left.is_empty()).then(|| format!("left behind after the delete: {}", left.join(", ")))
}

/// The error is why our own servers are to blame.
fn still_there(world: &World) -> Result<Fault, String> {
    if let Some((job, need)) = removal::blocked_hook(world) {
        let name = named(world, &job);
        let message =
            format!("the delete hook {name} cannot start: {need} is gone\n  so its Application keeps its delete-hook finalizer");
        return Ok(Fault::new(Code::DeleteStuck, message, [&job, &need.object], Diagnosis::DeleteHookLacks(need.object.clone())));
    }
    let errors = || world.apps().flat_map(App::errors).map(|error| error.message());
    if let Some(words) = errors().find(|words| is_machines(words) && !world.is_format_1()) {
        return Err(format!("Argo CD could not delete {}, for no fault of the subject's: {}", world.root, brief(words)));
    }
    if let Some(Cause::Lacks(absent)) = errors().map(classify).find(|cause| matches!(cause, Cause::Lacks(_))) {
        let is_late_hook =
            |hook: &&Object| position(hook).is_none() && hook_words(hook).iter().any(|word| word.ends_with("elete"));
        let hooks: Vec<_> = world.manifests().map(|(_, manifest)| manifest).filter(is_late_hook).map(Object::key).collect();
        let names = some_of(hooks.iter().map(|hook| named(world, hook)));
        let message = format!(
            "the delete hook {names} cannot be created: {} is gone\n  so its Application keeps its delete-hook finalizer",
            named(world, &absent)
        );
        return Ok(Fault::new(
            Code::DeleteStuck,
            message,
            hooks.iter().chain([&absent, &world.root]),
            Diagnosis::DeleteHookLacks(absent.clone()),
        ));
    }
    let top = removal::root(world).or_else(|| world.apps().map(|app| app.0).find(|app| world.is_spoke() && app.is_terminating()));
    let root = &top.map_or(world.root.clone(), Object::key);
    let terminating: Vec<_> = world.objects.iter().filter(|(key, object)| object.is_terminating() && *key != root).collect();
    // A Namespace keeps its own in `spec`.
    let finalizers_of = |object: &Object| some_of(object.texts("/metadata/finalizers").chain(object.texts("/spec/finalizers")));
    let holders = terminating
        .iter()
        .map(|(key, object)| format!("{} (finalizer {}): {}", named(world, key), finalizers_of(object), last_said(world, key)));
    let hooks = removal::unfinished_hooks(world).map(|job| {
        format!(
            "{} has not finished: {}{}",
            named(world, &job.key()),
            last_said(world, &job.key()),
            last_words(world, &job.key())
        )
    });
    let refused = removal::refused_deletion(world)
        .map(|request| format!("{} cannot be deleted: {}", request.object, brief(&request.message)));
    let details: String = refused
        .into_iter()
        .chain(hooks)
        .chain(errors().map(brief))
        .chain(holders)
        .take(8)
        .map(|line| format!("\n  {line}"))
        .collect();
    let finalizers = top.map(finalizers_of).unwrap_or_default();
    let message = format!(
        "{root} is still held by {finalizers} after {} s{details}",
        world.step.bound.min(world.now - world.step.started) / 1000
    );
    Ok(Fault::new(Code::DeleteStuck, message, terminating.iter().map(|(key, _)| *key).chain([root]), Diagnosis::StillThere)
        .late(true))
}
