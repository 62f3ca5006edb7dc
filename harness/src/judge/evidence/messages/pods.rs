//! What admission, the scheduler and the kubelet say about pods.

use std::sync::LazyLock;

use regex::Regex;

use super::{has_any, invalid_field, pattern};

#[derive(PartialEq)]
pub enum PullFailure {
    Absent,
    Denied,
    Unreachable,
}

/// `None` for an Event that is not about a failed pull.
pub fn pull_failure(message: &str) -> Option<PullFailure> {
    (message.starts_with("Failed to pull") || message.contains("Never")).then(|| {
        if has_any(message, &["not found", "manifest unknown", "no match for platform"]) {
            PullFailure::Absent
        } else if has_any(message, &["401", "403", "denied", "nauthorized", "Never"]) {
            PullFailure::Denied
        } else {
            PullFailure::Unreachable
        }
    })
}

/// Whether the kubelet only waits for a Secret, a ConfigMap or a key.
pub fn lacks_an_object(message: &str) -> bool {
    has_any(message, &["not found", "couldn't find key"])
}

/// Whether the kubelet objects to the pod's own spec or image, neither of which can change.
pub fn is_final_kubelet_refusal(message: &str) -> bool {
    has_any(message, &["breaks non-root policy", "has runAsNonRoot and image"])
}

/// Whether a kubelet that rejects a pod for this reason would reject it on any node and at any time.
pub fn is_final_rejection(reason: &str) -> bool {
    matches!(reason, "SysctlForbidden" | "PodOSNotSupported" | "PodOSSelectorNodeLabelDoesNotMatch")
}

/// Whether the scheduler wants more or other nodes than there are.
pub fn needs_other_nodes(message: &str) -> bool {
    has_any(message, &["Insufficient", "affinity", "selector", "free ports", "topology spread"])
}

static RULED_OUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(\d+) node\(s\) (?:didn't match Pod's node affinity|had untolerated taint|didn't satisfy plugin)")
});

/// The scheduler's reasons, without what it says about preemption.
pub fn scheduling_words(message: &str) -> &str {
    ["no new claims", " preemption:"]
        .into_iter()
        .fold(message, |words, mark| words.split(mark).next().unwrap_or(words))
        .trim_end_matches([' ', '.', ','])
}

/// How many nodes the scheduler ruled out for what they are, as opposed to what runs on them.
pub fn unsuitable_nodes(message: &str) -> usize {
    RULED_OUT.captures_iter(scheduling_words(message)).filter_map(|found| found[1].parse::<usize>().ok()).sum()
}

/// Who refused a pod.
#[derive(Clone, Debug, PartialEq)]
pub enum Refuser {
    PodSecurity,
    Constraints,
    Quota(String),
    LimitRange,
    Policy(String),
    Webhook(String),
    Validation,
    Kubelet,
    Other,
}

static REFUSER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:exceeded|failed) quota: (?<quota>[^,:]+)|ValidatingAdmissionPolicy '(?<policy>[^']+)'|admission webhook "(?<webhook>[^"]+)""#,
    )
});

pub fn refuser(message: &str) -> Refuser {
    let found = REFUSER.captures(message);
    let named = |group: &str| Some(found.as_ref()?.name(group)?.as_str().to_owned());
    let by_name =
        named("webhook").map(Refuser::Webhook).or(named("policy").map(Refuser::Policy)).or(named("quota").map(Refuser::Quota));
    by_name.unwrap_or(match message {
        _ if is_by_constraints(message) => Refuser::Constraints,
        _ if message.contains("violates PodSecurity") => Refuser::PodSecurity,
        _ if has_any(message, &[" usage per ", "limit to request ratio per"]) => Refuser::LimitRange,
        _ if message.contains(" is invalid: ") => Refuser::Validation,
        _ if has_any(message, &["non-root", "runAsNonRoot", "must not run as root", "Pod was rejected"]) => Refuser::Kubelet,
        _ => Refuser::Other,
    })
}

/// Whether OpenShift's SecurityContextConstraints said this.
pub fn is_by_constraints(message: &str) -> bool {
    let marks = ["security context constraint", "openshift.io/sa.scc.", "required scc", " SCC ", "SecurityContextConstraints"];
    message.contains(" is forbidden: ") && has_any(message, &marks)
}

const UNUSABLE: &str = ": Forbidden: not usable by user or serviceaccount";
static UNUSABLE_ONES: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r#"provider "[^"]+"{UNUSABLE}(?:, )?"#)));

pub fn is_unusable(message: &str, constraint: &str) -> bool {
    message.contains(&format!("provider \"{constraint}\"{UNUSABLE}"))
}

/// A refusal without the controller's preamble, whose pod name is new each time, and with the constraints that had no say counted.
pub fn refusal_words(message: &str) -> String {
    let words = message.split_once(" is forbidden: ").map_or(message, |(_, words)| words);
    match UNUSABLE_ONES.find_iter(words).count() {
        0 | 1 => words.into(),
        count => {
            let rest = UNUSABLE_ONES.replace_all(words, "").replace(", ]", "]");
            format!("{rest}; {count} other constraints are not usable by user or serviceaccount")
        }
    }
}

/// The field of a pod template that a refusal is about, as far as its words tell.
pub fn refused_field(message: &str) -> &str {
    match refuser(message) {
        Refuser::Quota(_) | Refuser::LimitRange => "spec.containers.resources",
        Refuser::PodSecurity | Refuser::Kubelet => {
            let named = ["hostNetwork", "hostPID", "hostIPC", "hostPath", "hostPort", "privileged", "runAsUser"];
            named.into_iter().find(|field| message.contains(field)).unwrap_or("spec.containers.securityContext")
        }
        _ => invalid_field(message).unwrap_or_default(),
    }
}

/// Whether a Warning Event is one that sound charts cause too.
pub fn is_harmless(reason: &str, message: &str) -> bool {
    // Two controllers wrote at once, and the loser tries again.
    let is_conflict = has_any(message, &["the object has been modified", "Precondition failed", "is being terminated"]);
    match reason {
        "Unhealthy" => message.starts_with("Readiness probe") || message.starts_with("Startup probe"),
        "FailedScheduling" => {
            has_any(message, &["PersistentVolumeClaim", "persistentvolumeclaim", "unschedulable", "skip schedule"])
        }
        "FailedMount" => has_any(message, &["failed to sync", "kube-root-ca.crt"]),
        "FailedCreate" => is_too_early(message) || is_conflict,
        // These clusters have no metrics API, which the report says.
        "FailedComputeMetricsReplicas" => true,
        _ => is_conflict || reason.starts_with("FailedGet") && reason.ends_with("Metric"),
    }
}

pub enum Liveness {
    Failed { timed_out: bool },
    Killing,
}

/// What a kubelet's Event says of a liveness probe, if anything.
pub fn liveness(message: &str) -> Option<Liveness> {
    match message.starts_with("Liveness probe failed") {
        true => Some(Liveness::Failed { timed_out: has_any(message, &["timed out", "deadline exceeded", "timeout"]) }),
        false => message.contains("failed liveness probe").then_some(Liveness::Killing),
    }
}

/// Whether admission refused only because Kubernetes had not yet done its own part for a new namespace or quota.
pub fn is_too_early(message: &str) -> bool {
    has_any(message, &["status unknown for quota", "serviceaccount \"default\" not found"])
}
