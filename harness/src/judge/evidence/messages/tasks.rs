//! Why a task of a sync failed.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::pattern;
use crate::history::Request;
use crate::judge::evidence::{World, words::brief};
use crate::model::{App, Definition, Json, Key, Task, has_sync_option};

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Immutable(String),
    TooLarge,
    /// Client-side apply copies the object into an annotation, and it does not fit.
    TooLargeToAnnotate,
    Invalid,
    /// It has only a `generateName`, and is no hook.
    Nameless,
    NotPermitted,
    /// A Job that is no hook has failed. A retry applies it again, and that does not run it again.
    SpentJob,
    /// The kind exists, and not in the version that the manifest asks for.
    NoVersion,
    NoKind,
    /// Admission wants this object to exist first: the namespace, or a pod's account or class.
    Lacks(Key),
    Webhook(String),
    Forbidden,
    Other,
}

impl Cause {
    /// The closed list of failures that every retry meets again. `docs/findings/sync-failed.md` repeats it.
    pub fn is_permanent(&self) -> bool {
        matches!(
            self,
            Self::Immutable(_)
                | Self::TooLarge
                | Self::TooLargeToAnnotate
                | Self::Invalid
                | Self::Nameless
                | Self::NotPermitted
                | Self::SpentJob
                | Self::NoVersion
        )
    }
}

static IMMUTABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"is immutable|immutable after creation|updates to statefulset spec|may not change once set|cannot change roleRef|updates to \w+ are forbidden|pod updates may not change|may not be changed in an update|field can not be less than",
    )
});
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:is invalid: \[?|, )([a-z][\w.\[\]-]*): (?:Invalid value|Forbidden|Required value|Unsupported value|Duplicate value|Not found)",
    )
});
static INVALID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"is invalid: |cannot be handled as a|unknown field|field not declared in schema|failed to create typed patch|error validating data|cannot unmarshal|resource name may not be empty",
    )
});
/// The last form is for a group and version that exist, with other kinds.
static NO_KIND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"The Kubernetes API could not find|no matches for kind|could not find the requested resource|\b[A-Z][\w.-]* "" not found"#,
    )
});
static ABSENT: LazyLock<[(&str, &str, Regex); 4]> = LazyLock::new(|| {
    [
        ("", "Namespace", r#"namespaces "(?<name>[^"]+)" not found"#),
        ("", "ServiceAccount", r"looking up service account (?<namespace>[^/]+)/(?<name>[^:]+): serviceaccount \S+ not found"),
        ("scheduling.k8s.io", "PriorityClass", r"no PriorityClass with name (?<name>\S+) was found"),
        ("node.k8s.io", "RuntimeClass", r#"pod rejected: RuntimeClass "(?<name>[^"]+)" not found"#),
    ]
    .map(|(group, kind, text)| (group, kind, pattern(text)))
});

fn absent_object(message: &str) -> Option<Key> {
    let named = ABSENT.iter().find_map(|(group, kind, pattern)| {
        let found = pattern.captures(message)?;
        Some(Key::new(group, kind, found.name("namespace").map_or("", |namespace| namespace.as_str()), &found["name"]))
    });
    // Kubernetes gives each namespace this account, a moment after it is made.
    named.filter(|key| !(key.kind == "ServiceAccount" && key.name == "default"))
}

/// The last field that a validation message names before `end`.
fn field_before(message: &str, end: usize) -> String {
    FIELD.captures_iter(&message[..end]).last().map_or("a field".into(), |field| field[1].into())
}

/// The first field that a validation message objects to.
pub fn invalid_field(message: &str) -> Option<&str> {
    undeclared_field(message).or_else(|| Some(FIELD.captures(message)?.get(1)?.as_str()))
}

/// The field that a server-side apply, or its comparison, finds in no schema.
pub fn undeclared_field(message: &str) -> Option<&str> {
    message.split_once(": field not declared in schema")?.0.rsplit(' ').next()?.strip_prefix('.')
}

pub fn classify(message: &str) -> Cause {
    // What a webhook says is its own affair, and it may say otherwise next time.
    if let Some(name) = webhook_in(message) {
        Cause::Webhook(name.into())
    } else if message.contains("admission webhook") {
        Cause::Other
    } else if is_refusal(message) {
        Cause::Forbidden
    } else if let Some(mark) = IMMUTABLE.find(message) {
        Cause::Immutable(field_before(message, mark.start()))
    } else if ["Too long: ", "request is too large", "Request entity too large"].iter().any(|mark| message.contains(mark)) {
        if message.contains("metadata.annotations") { Cause::TooLargeToAnnotate } else { Cause::TooLarge }
    } else if message.contains("cannot use generate name with apply") {
        Cause::Nameless
    } else if message.contains("could not find version") {
        Cause::NoVersion
    } else if NO_KIND.is_match(message) {
        Cause::NoKind
    } else if let Some(key) = absent_object(message) {
        Cause::Lacks(key)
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
    let crd = world.definition_of(&key);
    let wanted = world.rendered(&key).and_then(|(_, manifest)| manifest.text("/apiVersion").rsplit('/').next());
    let lacks_version = crd.zip(wanted).is_some_and(|(crd, wanted)| !crd.serves(wanted));
    match classify(task.message()) {
        _ if !task.was_rejected() && key.is("batch", "Job") && !task.is_hook() && !is_remade => Cause::SpentJob,
        _ if !task.was_rejected() => Cause::Other,
        // Argo CD also says this when only another group has a kind of that name.
        Cause::NoVersion | Cause::NoKind if lacks_version || key.is_built_in() && crd.is_none() => Cause::NoVersion,
        Cause::NoVersion => Cause::NoKind,
        // The schema has just changed, perhaps after this attempt.
        Cause::Invalid if crd.is_some_and(|crd| has_new_schema(world, crd, &key)) => Cause::Other,
        Cause::Invalid => match crd.and_then(|crd| broken_transition(&crd.0["spec"], task.message())) {
            Some(start) => Cause::Immutable(field_before(task.message(), start)),
            None => Cause::Invalid,
        },
        cause => cause,
    }
}

/// Where `message` quotes a rule of the schema that compares with the old value. That is how a CRD freezes a field.
fn broken_transition(schema: &Value, message: &str) -> Option<usize> {
    match schema {
        Value::Object(_) if schema.text("/rule").contains("oldSelf") => {
            message.find(schema["message"].as_str().unwrap_or(schema.text("/rule")).trim())
        }
        Value::Object(fields) => fields.values().find_map(|field| broken_transition(field, message)),
        Value::Array(items) => items.iter().find_map(|item| broken_transition(item, message)),
        _ => None,
    }
}

fn has_new_schema(world: &World, crd: Definition, resource: &Key) -> bool {
    let is_changed = world.step.before.get(&crd.0.key()).is_some_and(|old| old["spec"] != crd.0["spec"]);
    let is_early =
        world.renderer.get(resource).and_then(|app| world.objects.get(app)).is_some_and(|app| App(app).retry_count() < Some(3));
    is_changed && is_early
}

/// The authorizer's own words. Validation also says "Forbidden", and a ReplicaSet that cannot find its account says "forbidden".
pub fn is_refusal(message: &str) -> bool {
    message.contains("is forbidden: User ") && message.contains(" cannot ")
        || message.contains("is attempting to grant RBAC permissions")
}

static DENIAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"User \\?"([^"\\]+)\\?" cannot (\w+) resource \\?"([^"\\]+)"#).expect("a valid pattern"));

/// The denial that a sync result or an Event quotes.
pub fn quoted(object: &Key, message: &str) -> Option<Request> {
    let words = DENIAL.captures(message).filter(|_| is_refusal(message))?;
    let (user, verb, resource) = (words[1].into(), words[2].into(), words[3].into());
    Some(Request {
        user,
        verb,
        resource,
        object: object.clone(),
        code: 403,
        denied: true,
        message: message.into(),
        client: String::new(),
    })
}

/// The webhook that did not answer.
pub fn webhook_in(message: &str) -> Option<&str> {
    message.split_once("failed calling webhook ")?.1.trim_start_matches(['\\', '"']).split(['\\', '"']).next()
}

static SCRATCH_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"error when \w+ "/[^"]*": "#));

/// A task's message without the temporary file that Argo CD applied, which tells nobody anything.
pub fn task_words(task: Task) -> String {
    brief(&SCRATCH_FILE.replace_all(task.message(), ""))
}

static CHANGING: LazyLock<Regex> = LazyLock::new(|| pattern(r"0x[0-9a-f]+|\d+|-[a-z0-9]{5}\b"));

/// A task's message without what differs from one attempt to the next: addresses, counts and generated names.
pub fn gist(task: Task) -> String {
    CHANGING.replace_all(&task_words(task), "").into()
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
            (
                r#"PriorityClass.scheduling.k8s.io "c" is invalid: value: Forbidden: may not be changed in an update."#,
                Cause::Immutable("value".into()),
            ),
            (
                r#"pods "p" is forbidden: error looking up service account n/a: serviceaccount "a" not found"#,
                Cause::Lacks(Key::new("", "ServiceAccount", "n", "a")),
            ),
            (
                r#"pods "p" is forbidden: error looking up service account n/default: serviceaccount "default" not found"#,
                Cause::Other,
            ),
            (
                r#"pods "p" is forbidden: no PriorityClass with name urgent was found"#,
                Cause::Lacks(Key::new("scheduling.k8s.io", "PriorityClass", "", "urgent")),
            ),
            (r#"Tuning.operator.example.io "" not found"#, Cause::NoKind),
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

    #[test]
    fn only_a_rule_about_the_old_value_makes_a_custom_field_immutable() {
        let rules = serde_json::json!({"size": {"x-kubernetes-validations": [
            {"rule": "self > 0", "message": "must be positive"},
            {"rule": "self >= oldSelf", "message": "may only grow"},
            {"rule": "self == oldSelf"},
        ]}});
        let field = |complaint| {
            let message = format!(r#"Disk "d" is invalid: spec.size: Invalid value: "integer": {complaint}"#);
            broken_transition(&rules, &message).map(|start| field_before(&message, start))
        };
        let size = Some("spec.size".to_owned());
        assert_eq!(["must be positive", "may only grow", "failed rule: self == oldSelf"].map(field), [None, size.clone(), size]);
    }
}
