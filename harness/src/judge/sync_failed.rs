//! `sync-failed` and `immutable-field`: an attempt failed, and nothing cured it.

use std::sync::LazyLock;

use regex::Regex;

use super::finding::{brief, named};
use super::waits::Node;
use super::{Finding, Fix, forbidden, unhealthy, webhook};
use crate::argocd::{App, Task, has_sync_option};
use crate::cluster::stub_groups;
use crate::history::World;
use crate::object::{CRD, EXTENSIONS, Json, Key};
use crate::scenario::Code;

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

#[derive(Debug, PartialEq)]
pub enum Cause {
    Immutable(String),
    TooLarge,
    Invalid,
    NotPermitted,
    /// A Job that is no hook has failed. A retry applies it again, and that does not run it again.
    SpentJob,
    /// The kind exists, and not in the version that the manifest asks for.
    NoVersion,
    NoKind,
    NoNamespace(String),
    Webhook(String),
    Forbidden,
    Other,
}

impl Cause {
    /// The closed list of failures that every retry meets again. `docs/findings/sync-failed.md` repeats it.
    pub fn is_permanent(&self) -> bool {
        matches!(
            self,
            Self::Immutable(_) | Self::TooLarge | Self::Invalid | Self::NotPermitted | Self::SpentJob | Self::NoVersion
        )
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static IMMUTABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"is immutable|immutable after creation|updates to statefulset spec|may not change once set|cannot change roleRef|updates to \w+ are forbidden|pod updates may not change",
    )
});
static FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:is invalid: \[?|, )([a-z][\w.\[\]-]*): (?:Invalid value|Forbidden|Required value)"));
static INVALID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"is invalid: |cannot be handled as a|unknown field|field not declared in schema|failed to create typed patch|error validating data|cannot unmarshal|resource name may not be empty",
    )
});
/// Argo CD names the temporary file that it applied, which tells nobody anything.
static SCRATCH_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"error when \w+ "/[^"]*": "#));
static NAMESPACE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"namespaces "([^"]+)" not found"#));

fn classify(message: &str) -> Cause {
    // What a webhook says is its own affair, and it may say otherwise next time.
    if let Some(name) = webhook::name_in(message) {
        Cause::Webhook(name.into())
    } else if message.contains("admission webhook") {
        Cause::Other
    } else if forbidden::is_refusal(message) {
        Cause::Forbidden
    } else if let Some(mark) = IMMUTABLE.find(message) {
        Cause::Immutable(FIELD.captures_iter(&message[..mark.start()]).last().map_or("a field".into(), |field| field[1].into()))
    } else if ["Too long: ", "request is too large", "Request entity too large"].iter().any(|mark| message.contains(mark)) {
        Cause::TooLarge
    } else if message.contains("could not find version") {
        Cause::NoVersion
    } else if ["The Kubernetes API could not find", "no matches for kind", "could not find the requested resource"]
        .iter()
        .any(|mark| message.contains(mark))
    {
        Cause::NoKind
    } else if let Some(name) = NAMESPACE.captures(message) {
        Cause::NoNamespace(name[1].into())
    } else if message.contains("not permitted in project") {
        Cause::NotPermitted
    } else if INVALID.is_match(message) && !message.contains("already allocated") {
        Cause::Invalid
    } else {
        Cause::Other
    }
}

pub fn cause(world: &World, task: Task) -> Cause {
    let key = task.key();
    let is_remade = world.rendered(&key).is_some_and(|(_, manifest)| has_sync_option(manifest, "Force=true"));
    let defines_kind =
        |crd: &&crate::object::Object| crd.text("/spec/group") == key.group && crd.text("/spec/names/kind") == key.kind;
    let crd = world.objects.of_kind(EXTENSIONS, CRD).find(defines_kind);
    let wanted = world.rendered(&key).and_then(|(_, manifest)| manifest.text("/apiVersion").rsplit('/').next());
    let lacks_version = crd
        .zip(wanted)
        .is_some_and(|(crd, wanted)| crd.list("/spec/versions").iter().all(|v| v["name"] != wanted || !v.is_true("/served")));
    match classify(task.message()) {
        _ if !task.was_rejected() && key.is("batch", "Job") && !task.is_hook() && !is_remade => Cause::SpentJob,
        _ if !task.was_rejected() => Cause::Other,
        // Argo CD also says this when only another group has a kind of that name.
        Cause::NoVersion | Cause::NoKind
            if lacks_version || key.is_built_in() && crd.is_none() && !key.group.contains("autoscaling.") =>
        {
            Cause::NoVersion
        }
        Cause::NoVersion => Cause::NoKind,
        // The schema has just changed, perhaps after this attempt.
        Cause::Invalid if crd.is_some_and(|crd| has_new_schema(world, crd, &key)) => Cause::Other,
        cause => cause,
    }
}

fn has_new_schema(world: &World, crd: &crate::object::Object, resource: &Key) -> bool {
    let is_changed = world.step.before.get(&crd.key()).is_some_and(|old| old["spec"] != crd["spec"]);
    let is_early = world
        .renderer
        .get(resource)
        .and_then(|app| world.objects.get(app))
        .is_some_and(|app| app.number("/status/operationState/retryCount") < Some(3));
    is_changed && is_early
}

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
    let name = named(world, &key);
    let failure = |message: String| {
        Finding::new(world, Code::SyncFailed, format!("{message}\n  so {app} cannot sync: {prospect}"), [&key, app])
    };
    let option = |value: &str| vec![Fix::Annotate { object: key.clone(), name: SYNC_OPTIONS, value: Some(value.into()) }];
    let rejected = || failure(format!("{name} was rejected: {said}"));
    match cause(world, task) {
        Cause::Immutable(field) => {
            let force = format!("`{SYNC_OPTIONS}: Force=true,Replace=true`");
            let advice = match key.kind.as_str() {
                "Job" => format!("Make it a hook, or have this Job alone recreated with {force}. Replace for the whole Application does not help."),
                "PersistentVolumeClaim" => format!("Keep {field} as it was. Recreating the claim would lose its data."),
                _ => format!("Keep {field} as it was, or give the object a new name. To accept downtime, have it recreated with {force}."),
            };
            let fixes = if key.kind == "PersistentVolumeClaim" { Vec::new() } else { option("Force=true,Replace=true") };
            Finding { code: Code::ImmutableField, ..failure(format!("{field} of {name} cannot be changed\n  {said}")).advise(advice).fixed_by(fixes) }
        }
        Cause::TooLarge if said.contains("metadata.annotations") => rejected()
            .advise(format!("Client-side apply copies the object into an annotation of at most 256 KiB. Set `{SYNC_OPTIONS}: ServerSideApply=true` on it, or split it."))
            .fixed_by(option("ServerSideApply=true")),
        Cause::TooLarge => rejected().advise("Make it smaller, or split it."),
        Cause::NoKind => {
            let stub = if stub_groups().contains(&key.group.as_str()) && !world.header.openshift_stubs { " --mode openshift has stubs for this API." } else { "" };
            let advice = format!("Put the CRD in the chart or, if users install it first, supply it with --prerequisite FILE.{stub}");
            failure(format!("{name} has no CustomResourceDefinition: the cluster does not know {}.{}", key.kind, key.group)).advise(advice)
        }
        Cause::NoVersion => rejected().advise(format!("Use an apiVersion that Kubernetes {} serves.", world.header.kubernetes)),
        Cause::NoNamespace(namespace) => rejected().advise(format!("Add the Namespace {namespace} to the chart, or supply it with --prerequisite FILE.")),
        Cause::NotPermitted => rejected().advise("Allow the kind and the destination in the AppProject."),
        Cause::Forbidden => failure(format!("{name} is refused on every attempt")).advise("See the `forbidden` finding."),
        Cause::Webhook(hook) => failure(format!("{name} needs the webhook {hook}, which does not answer")).advise("See the `webhook-unavailable` finding."),
        Cause::SpentJob | Cause::Other if !task.was_rejected() => {
            let evidence = unhealthy::evidence(world, &key);
            failure(format!("{name} was applied, and then failed: {said}{evidence}")).advise("Its log and Events say why it fails.")
        }
        _ => rejected().advise("Mend what the API server names. Helm would be refused too, unless only Argo CD's way of applying differs."),
    }
}

/// Findings for the tasks that fail only because `node` does not exist.
pub fn for_lack_of(world: &World, node: &Node) -> Vec<Finding> {
    let lacks = |task: &Task| match (cause(world, *task), node) {
        (Cause::NoKind, Node::Kind(kind)) => task.key().is(&kind.group, &kind.kind),
        (Cause::NoNamespace(name), Node::Missing(need)) => need.object == Key::new("", "Namespace", "", &name),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_classified_by_cause_and_not_by_the_word_forbidden() {
        let statefulset =
            r#"StatefulSet.apps "db" is invalid: spec: Forbidden: updates to statefulset spec for fields other than 'replicas'"#;
        let cases = [
            (statefulset, Cause::Immutable("spec".into())),
            (
                r#"Job.batch "j" is invalid: [spec.a: Required value, spec.template: Invalid value: {}: field is immutable]"#,
                Cause::Immutable("spec.template".into()),
            ),
            (
                r#"Service "s" is invalid: spec.ports[0].nodePort: Forbidden: may not be used when `type` is 'ClusterIP'"#,
                Cause::Invalid,
            ),
            (r#"pods "p" is forbidden: error looking up service account n/a: serviceaccount "a" not found"#, Cause::Other),
            (r#"secrets is forbidden: User "u" cannot create resource "secrets""#, Cause::Forbidden),
            (r#"admission webhook "w" denied the request: field is immutable"#, Cause::Other),
            (
                r#"Internal error occurred: failed calling webhook "w.example": connection refused"#,
                Cause::Webhook("w.example".into()),
            ),
        ];
        for (message, cause) in cases {
            assert_eq!(classify(message), cause, "{message}");
        }
    }
}
