//! Failures that are the machine's, or that pass by themselves.

use super::{has_any, is_too_early};

/// Whether these are the words of a program that lacked time, room, or an answer from another of ours.
pub fn is_machines(message: &str) -> bool {
    const MARKS: [&str; 23] = [
        crate::model::own_webhooks::NO_ANSWER,
        "DeadlineExceeded",
        "code = Unavailable",
        "deadline exceeded",
        "failed timeout after",
        "Client.Timeout",
        "i/o timeout",
        "handshake timeout",
        "in the time allotted",
        "request did not complete within",
        "connection refused",
        "connection reset",
        "connection lost",
        "broken pipe",
        "etcdserver: request timed out",
        "etcdserver: leader",
        "storage is (re)initializing",
        "no space left on device",
        "cannot allocate memory",
        "too many open files",
        "resource temporarily unavailable",
        "executable file not found",
        "signal: killed",
    ];
    // A webhook is the subject's, and a template can say anything.
    has_any(message, &MARKS) && !has_any(message, &["webhook", "execution error at", "Error: template:", "  executing \""])
}

/// Whether these words quote a Job, a Deployment or a webhook that ran out of time.
pub fn tells_of_a_deadline(message: &str) -> bool {
    has_any(message, &["longer than specified deadline", "exceeded its progress deadline", "failed calling webhook"])
}

/// Whether Argo CD failed a CRD only because a busy API server had not got round to it.
pub fn is_too_hasty(message: &str) -> bool {
    message == "CRD is not established"
}

/// Whether the same request may well succeed next time, with nothing changed.
pub fn is_passing(message: &str) -> bool {
    let marks = ["the object has been modified", "is being terminated", "is being deleted", "already exists"];
    is_machines(message) || is_too_early(message) || is_too_hasty(message) || has_any(message, &marks)
}

/// Whether a call to a webhook failed for want of a pod behind its Service, which no container could have changed.
pub fn has_no_backend(message: &str) -> bool {
    has_any(message, &["code 503", "no endpoints available", "no service port"])
        || message.contains(": service ") && message.contains(" not found")
}

/// Whether Argo CD has no Secret for an Application's destination.
pub fn knows_no_cluster(message: &str) -> bool {
    has_any(message, &["no clusters with this name", "has not been configured"])
        || message.contains("cluster \"") && message.contains("\" not found")
}
