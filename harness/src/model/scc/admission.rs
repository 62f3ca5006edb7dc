//! The two passes of admission: the first picks a constraint and sets its defaults, the second checks the final pod.

use serde_json::Value;

use super::constraint::Constraint;
use super::pod::{annotation, is_windows, required_constraint};
use super::provider::Provider;
use super::violation::{FieldError, aggregate};
use super::{namespace, order};
use crate::model::{Json, openshift::ADMITTED_BY};

const NO_MATCH: &str = "unable to validate against any security context constraint";

/// A write to a pod, or to its `ephemeralcontainers` or `resize`. OpenShift looks at no other subresource.
pub struct Request<'a> {
    pub pod: &'a Value,
    /// The stored pod, on an update.
    pub old: Option<&'a Value>,
    pub namespace: &'a Value,
    pub constraints: &'a [Value],
    /// Whether the pod's account or its writer may use a constraint.
    pub may_use: &'a dyn Fn(&Value) -> bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// Constraints have no say, and the pod goes on as it is.
    Ignored,
    Admitted {
        constraint: String,
        pod: Value,
    },
    /// What follows `is forbidden: ` in OpenShift's answer.
    Refused(String),
}

/// What a constraint may set on the pod and still be chosen.
#[derive(Clone, Copy, PartialEq)]
enum MayChange {
    Anything,
    EphemeralContainers,
    Nothing,
}

enum Failure {
    /// No constraint was tried.
    Unready(String),
    NoMatch(Vec<String>),
}

struct Candidate<'a> {
    object: &'a Value,
    provider: Provider,
}

/// The mutating pass.
pub fn admit(request: &Request) -> Decision {
    if is_ignored(request) {
        return Decision::Ignored;
    }
    let ephemeral = |pod| Value::list(pod, "/spec/ephemeralContainers");
    let may_change = match request.old {
        None => MayChange::Anything,
        Some(old) if required_constraint(old) != required_constraint(request.pod) => {
            return Decision::Refused(
                "invalid change of required security context constraint annotation: openshift.io/required-scc".into(),
            );
        }
        // Kubernetes lets only their own subresource change these.
        Some(old) if ephemeral(old) != ephemeral(request.pod) => MayChange::EphemeralContainers,
        Some(_) => MayChange::Nothing,
    };
    match choose(request, may_change, None) {
        Ok((constraint, mut pod)) => {
            pod["metadata"]["annotations"][ADMITTED_BY] = constraint.as_str().into();
            Decision::Admitted { constraint, pod }
        }
        Err(Failure::Unready(reason)) => Decision::Refused(reason),
        Err(Failure::NoMatch(errors)) => Decision::Refused(format!("{NO_MATCH}: {}", aggregate(&errors))),
    }
}

/// The validating pass, which sees what other webhooks made of the pod.
pub fn validate(request: &Request) -> Decision {
    if is_ignored(request) {
        return Decision::Ignored;
    }
    let chosen = annotation(request.pod, ADMITTED_BY).unwrap_or_default();
    if let Some(required) = required_constraint(request.pod).filter(|required| *required != chosen) {
        return Decision::Refused(format!("required scc/{required} does not match the suggested scc/{chosen}"));
    }
    match choose(request, MayChange::Nothing, Some(chosen)) {
        Ok((constraint, pod)) => Decision::Admitted { constraint, pod },
        Err(Failure::Unready(reason)) => Decision::Refused(reason),
        // This pass prints the bare list, with its repeats and without commas.
        Err(Failure::NoMatch(errors)) => Decision::Refused(format!("{NO_MATCH}: [{}]", errors.join(" "))),
    }
}

fn is_ignored(request: &Request) -> bool {
    namespace::is_exempt(request.namespace)
        || is_windows(request.pod)
        || request.old.is_some_and(|old| without_bookkeeping(old) == without_bookkeeping(request.pod))
}

/// Leaves out what the garbage collector and the network's controller write.
fn without_bookkeeping(pod: &Value) -> Value {
    let mut pod = pod.clone();
    let annotations: Value = (pod.entries("/metadata/annotations").filter(|(name, _)| *name != "k8s.ovn.org/pod-networks"))
        .map(|(name, text)| (name.clone(), text.clone()))
        .collect();
    if let Some(metadata) = pod.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|field, _| !matches!(field.as_str(), "ownerReferences" | "finalizers" | "selfLink" | "managedFields"));
        metadata.insert("annotations".into(), annotations);
    }
    pod
}

/// The first constraint that may be used and admits the whole pod, and the pod as it leaves it.
fn choose(request: &Request, may_change: MayChange, first: Option<&str>) -> Result<(String, Value), Failure> {
    let candidates = candidates(request, first).map_err(Failure::Unready)?;
    let mut errors = Vec::new();
    for Candidate { object, provider } in &candidates {
        let name = &provider.constraint.name;
        if !(request.may_use)(object) {
            errors.push(FieldError::forbidden(format!("provider {name:?}"), "not usable by user or serviceaccount").0);
            continue;
        }
        match provider.apply(request.pod) {
            Ok(pod) if may_change.covers(request.pod, &pod) => return Ok((name.clone(), pod)),
            Ok(_) => {}
            Err(violations) => errors.extend(violations.into_iter().map(|violation| violation.error.0)),
        }
    }
    errors.extend(hint_at_restricted(request, &candidates));
    Err(Failure::NoMatch(errors))
}

impl MayChange {
    fn covers(self, before: &Value, after: &Value) -> bool {
        match self {
            Self::Anything => true,
            Self::Nothing => before == after,
            Self::EphemeralContainers => {
                let mut rest = after.clone();
                rest["spec"]["ephemeralContainers"] = before["spec"]["ephemeralContainers"].clone();
                *before == rest
            }
        }
    }
}

/// One constraint that cannot be made ready stops every pod, even of those who may not use it.
fn candidates<'a>(request: &Request<'a>, first: Option<&str>) -> Result<Vec<Candidate<'a>>, String> {
    let required = required_constraint(request.pod);
    let mut constraints = Vec::new();
    for object in request.constraints {
        let name = object.text("/metadata/name");
        if required.is_none_or(|required| required == name) {
            constraints.push((object, Constraint::read(object).map_err(|error| format!("unable to read SCC {name}: {error}"))?));
        }
    }
    if constraints.is_empty() {
        return Err(required.map_or("no SecurityContextConstraints found in cluster".into(), |name| {
            let resource = "securitycontextconstraints.security.openshift.io";
            format!("failed to retrieve the required SCC {name:?}: {resource} {name:?} not found")
        }));
    }
    let place = request.namespace.text("/metadata/name");
    namespace::awaited(request.namespace).map_err(|error| format!("error fetching namespace {place:?}: {error}"))?;
    constraints.sort_by_cached_key(|(_, constraint)| (first != Some(&constraint.name), order::rank(constraint)));
    let (mut ready, mut errors) = (Vec::new(), Vec::new());
    for (object, constraint) in constraints {
        match Provider::new(constraint, request.namespace) {
            Ok(provider) => ready.push(Candidate { object, provider }),
            Err(error) => errors.push(error),
        }
    }
    if errors.is_empty() { Ok(ready) } else { Err(aggregate(&errors)) }
}

/// OpenShift's note for pods that ran before 4.11, when everyone could use `restricted`.
fn hint_at_restricted(request: &Request, candidates: &[Candidate]) -> Option<String> {
    let named = |name: &str| candidates.iter().find(|candidate| candidate.provider.constraint.name == name);
    let legacy = named("restricted-v2").and(named("restricted"))?;
    let detail = "the pod fails to validate against the `restricted-v2` security context constraint, \
        but would validate successfully against the `restricted` security context constraint";
    (!(request.may_use)(legacy.object) && legacy.provider.apply(request.pod).is_ok())
        .then(|| FieldError::forbidden("no access to scc/restricted", detail).0)
}
