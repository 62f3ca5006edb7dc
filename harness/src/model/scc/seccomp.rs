//! Seccomp profiles. OpenShift still thinks in the old annotations, and lets them override the fields.

use serde_json::{Value, json};

use super::pod::{Container, annotation};
use super::violation::{FieldError, REMOVE, Violation};
use crate::model::Json;

pub const POD_ANNOTATION: &str = "seccomp.security.alpha.kubernetes.io/pod";

pub fn container_annotation(container: &Container) -> String {
    format!("container.seccomp.security.alpha.kubernetes.io/{}", container.name())
}

fn is_runtime_default(profile: &str) -> bool {
    matches!(profile, "runtime/default" | "docker/default")
}

/// Null for a profile that no field can express.
pub fn as_field(profile: &str) -> Value {
    match profile.strip_prefix("localhost/") {
        Some(file) if !file.is_empty() => json!({"type": "Localhost", "localhostProfile": file}),
        _ if profile == "unconfined" => json!({"type": "Unconfined"}),
        _ if is_runtime_default(profile) => json!({"type": "RuntimeDefault"}),
        _ => Value::Null,
    }
}

fn from_field(field: &Value) -> Option<String> {
    field.is_object().then(|| match (field.text("/type"), field["localhostProfile"].as_str()) {
        ("Unconfined", _) => "unconfined".into(),
        ("RuntimeDefault", _) => "runtime/default".into(),
        ("Localhost", Some(file)) => format!("localhost/{file}"),
        _ => String::new(),
    })
}

fn pod_annotation(pod: &Value) -> Option<String> {
    annotation(pod, POD_ANNOTATION).filter(|profile| !profile.is_empty()).map(String::from)
}

fn pod_field(pod: &Value) -> Option<String> {
    from_field(pod.at("/spec/securityContext/seccompProfile"))
}

/// The pod's own profile, or else the first that the constraint names.
pub fn for_pod(allowed: &[String], pod: &Value) -> Option<String> {
    let first_named = || allowed.iter().find(|profile| *profile != "*").cloned();
    pod_annotation(pod).or_else(|| pod_field(pod)).or_else(first_named).filter(|profile| !profile.is_empty())
}

pub fn check_pod(allowed: &[String], pod: &Value, written: &Value) -> Option<Violation> {
    let profile = pod_annotation(pod).or_else(|| pod_field(pod)).unwrap_or_default();
    Some(check(allowed, &profile, POD_ANNOTATION)?.mended_by(path_on_pod(written), REMOVE))
}

pub fn check_container(allowed: &[String], pod: &Value, container: &Container, written: &Value) -> Option<Violation> {
    let key = container_annotation(container);
    let (field, annotated) = (from_field(container.own("seccompProfile")), annotation(pod, &key).map(String::from));
    let path = match (&annotated, &field) {
        (Some(_), _) => format!("metadata.annotations[{key}]"),
        (None, Some(_)) => container.own_path("seccompProfile"),
        (None, None) => path_on_pod(written),
    };
    let profile = field.or(annotated).or_else(|| pod_field(pod)).or_else(|| pod_annotation(pod)).unwrap_or_default();
    Some(check(allowed, &profile, &key)?.mended_by(path, REMOVE))
}

fn path_on_pod(written: &Value) -> String {
    match pod_annotation(written) {
        Some(_) => format!("metadata.annotations[{POD_ANNOTATION}]"),
        None => "securityContext.seccompProfile".into(),
    }
}

fn check(allowed: &[String], profile: &str, key: &str) -> Option<FieldError> {
    let covers =
        |listed: &String| listed == "*" || listed == profile || is_runtime_default(listed) && is_runtime_default(profile);
    let detail = match allowed {
        [] if profile.is_empty() => return None,
        [] => "seccomp may not be set".into(),
        _ if allowed.iter().any(covers) => return None,
        _ => format!("{profile} is not an allowed seccomp profile. Valid values are [{}]", allowed.join(" ")),
    };
    Some(FieldError::forbidden(format!("pod.metadata.annotations[{key}]"), detail))
}
