//! `sync-failed` and `immutable-field`: an attempt failed, and nothing cured it.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{
    World, messages::Cause, messages::cause, messages::classify, messages::invalid_field, messages::task_words, waits::Obstacle,
    words::brief, words::last_words, words::named,
};
use crate::judge::evidence::{constraints::Refused, messages::is_by_constraints, messages::refusal_words};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{App, Code, Json, Key, Object, Task, is_hook};

pub struct FailedSync;

impl Rule for FailedSync {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let describe = |obstacle: &Obstacle| match obstacle {
            Obstacle::Sync { app, tasks, prospect } => Some(faults_of(world, App(world.objects.get(app)?), tasks, prospect)),
            _ => None,
        };
        let notes = if end.is_converged() { cured(world) } else { Vec::new() };
        Answer { notes, ..Answer::faults(end.obstacles().filter_map(describe).flatten()) }
    }
}

/// One for each failed task, or one for the operation if it names none.
fn faults_of(world: &World, app: App, failed: &[Key], prospect: &str) -> Vec<Fault> {
    let key = app.0.key();
    if failed.is_empty() {
        let message = format!("the sync of {key} failed: {}\n  {prospect}", brief(app.message()));
        return vec![Fault::new(Code::SyncFailed, message, [&key], Diagnosis::OperationFailed)];
    }
    let tasks = app.tasks().filter(|task| task.has_failed() && failed.contains(&task.key()));
    tasks.map(|task| describe_task(world, &key, task, prospect)).collect()
}

fn describe_task(world: &World, app: &Key, task: Task, prospect: &str) -> Fault {
    let (key, said) = (manifest_of(world, app, task), task_words(task));
    let (name, cause) = (named(world, &key), cause(world, task));
    if is_by_constraints(task.message()) {
        let words = task.message();
        let message = format!("{name} is refused: {}\n  so {app} cannot sync: {prospect}", refusal_words(words));
        let diagnosis = Diagnosis::PodRefused { workload: key.clone(), words: words.into() };
        let field = Refused::field(world, &key, words).unwrap_or_default();
        return Fault::new(Code::PodRefused, message, [&key, app], diagnosis).at(&field).formerly(Code::SyncFailed);
    }
    let what = match &cause {
        Cause::Immutable(field) => format!("{field} of {name} cannot be changed\n  {said}"),
        Cause::NoKind => format!("{name} has no CustomResourceDefinition: the cluster does not know {}.{}", key.kind, key.group),
        Cause::Nameless => format!("{name} has a `generateName` and no name, and Argo CD makes up names only for hooks"),
        Cause::Forbidden => format!("{name} is refused on every attempt"),
        Cause::Webhook(hook) => format!("{name} needs the webhook {hook}, which does not answer"),
        _ if task.was_rejected() => format!("{name} was rejected: {said}"),
        _ => format!("{name} was applied, and then failed: {said}{}", last_words(world, &key)),
    };
    let code = if matches!(cause, Cause::Immutable(_)) { Code::ImmutableField } else { Code::SyncFailed };
    let field = match &cause {
        Cause::Immutable(field) => field,
        Cause::Nameless => "generateName",
        _ => invalid_field(task.message()).unwrap_or_default(),
    };
    let diagnosis =
        Diagnosis::TaskFailed { object: key.clone(), cause: cause.clone(), was_rejected: task.was_rejected(), words: said };
    Fault::new(code, format!("{what}\n  so {app} cannot sync: {prospect}"), [&key, app], diagnosis).at(field)
}

/// A task has no name if its manifest has only a `generateName`.
fn manifest_of(world: &World, app: &Key, task: Task) -> Key {
    let key = task.key();
    let is_it = |manifest: &&Object| {
        let is_nameless = !manifest.has("/metadata/name") && !is_hook(manifest);
        key.name.is_empty() && manifest.kind() == key.kind && is_nameless && task.message().contains(manifest.name())
    };
    world.renders.get(app).and_then(|render| render.values().find(is_it)).map_or(key.clone(), Object::key)
}

/// Notes on errors that a retry cured, other than those that are findings even so.
fn cured(world: &World) -> Vec<String> {
    let is_mild = |message: &str| !matches!(classify(message), Cause::Forbidden | Cause::Webhook(_));
    let failures = world.step.failures.iter().filter(|failure| is_mild(&failure.message) && !world.is_stubbed(&failure.app));
    failures.map(|failure| format!("cured by a retry: {}: {}", failure.object, brief(&failure.message))).collect()
}
