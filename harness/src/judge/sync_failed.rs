//! `sync-failed` and `immutable-field`: an attempt failed, and nothing cured it.

use std::sync::LazyLock;

use regex::Regex;

use super::cause::{Cause, cause, classify};
use super::finding::{brief, named};
use super::waits::Node;
use super::{Finding, Fix, unhealthy};
use crate::cluster::stub_groups;
use crate::judge::World;
use crate::model::{App, Code, Json, Key, Task};

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const RECREATE: &str = "Force=true,Replace=true";
const SERVER_SIDE: &str = "ServerSideApply=true";

/// Argo CD names the temporary file that it applied, which tells nobody anything.
static SCRATCH_FILE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"error when \w+ "/[^"]*": "#).expect("a valid pattern"));

/// One finding for each failed task, or one for the operation if it names none.
pub fn findings(world: &World, app: App, tasks: &[Task], prospect: &str) -> Vec<Finding> {
    let key = app.0.key();
    if tasks.is_empty() {
        let message = format!("the sync of {key} failed: {}\n  {prospect}", brief(app.message()));
        return vec![Finding::new(world, Code::SyncFailed, message, [&key]).advise("Mend what the message names.")];
    }
    tasks.iter().map(|task| finding(world, &key, *task, prospect)).collect()
}

fn finding(world: &World, app: &Key, task: Task, prospect: &str) -> Finding {
    let (key, said) = (task.key(), brief(&SCRATCH_FILE.replace_all(task.message(), "")));
    let (name, cause) = (named(world, &key), cause(world, task));
    let what = match &cause {
        Cause::Immutable(field) => format!("{field} of {name} cannot be changed\n  {said}"),
        Cause::NoKind => format!("{name} has no CustomResourceDefinition: the cluster does not know {}.{}", key.kind, key.group),
        Cause::Forbidden => format!("{name} is refused on every attempt"),
        Cause::Webhook(hook) => format!("{name} needs the webhook {hook}, which does not answer"),
        _ if task.was_rejected() => format!("{name} was rejected: {said}"),
        _ => format!("{name} was applied, and then failed: {said}{}", unhealthy::evidence(world, &key)),
    };
    let code = if matches!(cause, Cause::Immutable(_)) { Code::ImmutableField } else { Code::SyncFailed };
    let (advice, option) = advice(world, task, &cause);
    let fix = option.map(|option| Fix::Annotate { object: key.clone(), name: SYNC_OPTIONS, value: Some(option.into()) });
    let finding = Finding::new(world, code, format!("{what}\n  so {app} cannot sync: {prospect}"), [&key, app]);
    finding.advise(advice).fixed_by(fix.into_iter().collect())
}

/// The way out in words, and the object's sync option that takes it, if there is one.
fn advice(world: &World, task: Task, cause: &Cause) -> (String, Option<&'static str>) {
    let key = task.key();
    let recreated = format!("recreated with `{SYNC_OPTIONS}: {RECREATE}`");
    let words = match cause {
        Cause::Immutable(field) if key.kind == "PersistentVolumeClaim" => {
            format!("Keep {field} as it was. Recreating the claim would lose its data.")
        }
        Cause::Immutable(_) if key.kind == "Job" => {
            let caution = "Replace for the whole Application does not help.";
            return (format!("Make it a hook, or have this Job alone {recreated}. {caution}"), Some(RECREATE));
        }
        Cause::Immutable(field) => {
            let gentle = format!("Keep {field} as it was, or give the object a new name.");
            return (format!("{gentle} To accept downtime, have it {recreated}."), Some(RECREATE));
        }
        Cause::TooLarge if task.message().contains("metadata.annotations") => {
            let why = "Client-side apply copies the object into an annotation of at most 256 KiB.";
            return (format!("{why} Set `{SYNC_OPTIONS}: {SERVER_SIDE}` on it, or split it."), Some(SERVER_SIDE));
        }
        Cause::TooLarge => "Make it smaller, or split it.".into(),
        Cause::NoKind => {
            let has_stub = stub_groups().contains(&key.group.as_str()) && !world.header.openshift_stubs;
            let stub = if has_stub { " --mode openshift has stubs for this API." } else { "" };
            format!("Put the CRD in the chart or, if users install it first, supply it with --prerequisite FILE.{stub}")
        }
        Cause::NoVersion => format!("Use an apiVersion that Kubernetes {} serves.", world.header.kubernetes),
        Cause::Lacks(absent) => format!("Add {absent} to the chart, or supply it with --prerequisite FILE."),
        Cause::NotPermitted => "Allow the kind and the destination in the AppProject.".into(),
        Cause::Forbidden => "See the `forbidden` finding.".into(),
        Cause::Webhook(_) => "See the `webhook-unavailable` finding.".into(),
        _ if task.was_rejected() => "Mend what the API server names.".into(),
        _ => "Its log and Events say why it fails.".into(),
    };
    (words, None)
}

/// Findings for the tasks that fail only because `node` does not exist.
pub fn for_lack_of(world: &World, node: &Node) -> Vec<Finding> {
    let lacks = |task: &Task| match (cause(world, *task), node) {
        (Cause::NoKind, Node::Kind(kind)) => task.key().is(&kind.group, &kind.kind),
        (Cause::Lacks(absent), Node::Missing(need)) => need.object == absent,
        _ => false,
    };
    let in_app = |app: App| {
        let tasks: Vec<_> = app.tasks().filter(|task| task.was_rejected()).filter(lacks).collect();
        if tasks.is_empty() { Vec::new() } else { findings(world, app, &tasks, "nothing will provide it first") }
    };
    world.apps().flat_map(in_app).collect()
}

/// Notes on errors that a retry cured, other than those that are findings even so.
pub fn cured(world: &World) -> Vec<String> {
    let is_mild = |message: &str| !matches!(classify(message), Cause::Forbidden | Cause::Webhook(_));
    let failures = world.step.failures.iter().filter(|failure| is_mild(&failure.message) && !world.is_stubbed(&failure.app));
    failures.map(|failure| format!("cured by a retry: {}: {}", failure.object, brief(&failure.message))).collect()
}

/// Errors that the suite forbids, cured or not.
pub fn forbidden_patterns(world: &World) -> Vec<Finding> {
    let failures = world.step.failures.iter().map(|failure| (failure.object.clone(), failure.message.as_str()));
    let warnings = world.step.warnings.iter().map(|event| (Key::referred_by(&event["involvedObject"]), event.text("/message")));
    let errors: Vec<_> = failures.chain(warnings).filter(|(key, _)| !world.baseline.contains(key)).collect();
    let matches = world.header.forbid.iter().filter_map(|pattern| {
        let regex = Regex::new(pattern).ok()?;
        let (key, message) = errors.iter().find(|(_, message)| regex.is_match(message))?;
        let message =
            format!("an error about {} matches the forbidden pattern `{pattern}`\n  {}", named(world, key), brief(message));
        Some(Finding::new(world, Code::AssertionFailed, message, [key]).advise("Prevent the error, even if a retry cures it."))
    });
    matches.collect()
}
