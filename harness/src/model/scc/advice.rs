//! The two ways out of a refusal: edit the pod, or grant a constraint.

use serde_json::Value;

use super::constraint::Constraint;
use super::order::points;
use super::pod::{containers, required_constraint};
use super::provider::Provider;
use super::violation::{Objection, REMOVE};

fn provider(constraint: &Value, namespace: &Value) -> Option<Provider> {
    Provider::new(Constraint::read(constraint).ok()?, namespace).ok()
}

/// The edits after which `constraint` would admit the pod. Empty also if it cannot be used in the namespace at all.
pub fn objections(pod: &Value, namespace: &Value, constraint: &Value) -> Vec<Objection> {
    let Some(provider) = provider(constraint, namespace) else { return Vec::new() };
    let mut distinct = Vec::new();
    for variant in [pod, &without_refused_users(pod, &provider)] {
        for violation in provider.apply(variant).err().unwrap_or_default() {
            if !distinct.contains(&violation.objection) {
                distinct.push(violation.objection);
            }
        }
    }
    distinct
}

/// A container that gives up its own user takes the pod's, which may be refused in turn.
fn without_refused_users(pod: &Value, provider: &Provider) -> Value {
    let mut edited = pod.clone();
    for container in containers(pod).filter(|container| !container.own("runAsUser").is_null()) {
        if provider.check_user(&container, "").is_some_and(|violation| violation.objection.detail == REMOVE) {
            edited["spec"][container.list][container.index]["securityContext"]["runAsUser"] = Value::Null;
        }
    }
    edited
}

/// The constraint that allows least and admits the pod with no edit. Priority says nothing of privilege, so it is ignored.
pub fn least_grant(pod: &Value, namespace: &Value, constraints: &[Value]) -> Option<String> {
    (constraints.iter().filter_map(|constraint| provider(constraint, namespace)))
        .filter(|provider| required_constraint(pod).is_none_or(|name| name == provider.constraint.name))
        .filter(|provider| provider.apply(pod).is_ok())
        .map(|Provider { constraint, .. }| (points(&constraint), !constraint.name.ends_with("-v2"), constraint.name))
        .min()
        .map(|(.., name)| name)
}
