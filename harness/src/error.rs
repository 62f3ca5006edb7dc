//! What can go wrong in the harness itself. A subject's faults are findings, never errors.

use std::{io, path::Path, path::PathBuf, time::Duration};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user's input or command line is wrong. The text names the cause and the way out.
    #[error("{0}")]
    Input(String),
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    /// The program ran and complained. Of a program's failures, only this one can be the fault of its input.
    #[error("`{command}` failed: {output}")]
    Command { command: String, output: String },
    #[error("cannot start {}: {source}", program.display())]
    NotStarted { program: PathBuf, source: io::Error },
    #[error("{} was killed by signal {signal}", program.display())]
    Killed { program: PathBuf, signal: i32 },
    #[error("cannot {action}: {source}")]
    Refused { action: String, source: Refusal },
    /// The API server gave no answer, so the request may or may not have had its effect.
    #[error("cannot {action}: {}", with_causes(source))]
    Connection { action: String, source: Box<kube::Error> },
    #[error("cannot find the kind {kind}.{group}: the cluster does not serve it")]
    UnknownKind { group: String, kind: String },
    #[error("cannot {action}: {cause}")]
    Action { action: String, cause: String },
    #[error("gave up on {what} after {} s; last seen: {last_seen}", waited.as_secs())]
    Deadline { what: String, waited: Duration, last_seen: String },
    #[error("{what} stopped: {detail}")]
    Stopped { what: String, detail: String },
    #[error("interrupted")]
    Interrupted,
}

/// What the API server said when it understood a request and declined it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

impl Refusal {
    /// Whether the API server failed, or lost etcd, as opposed to judging the request.
    pub fn is_an_outage(&self) -> bool {
        let marks = ["rpc error", "etcdserver", "deadline exceeded", "Timeout", "timed out", "connection"];
        let is_about_the_object =
            self.is_admissions() || self.message.contains("too large") || self.message.contains("typed patch");
        self.code >= 500 && marks.iter().any(|mark| self.message.contains(mark)) && !is_about_the_object
    }

    /// Such a refusal came with the scenario: the harness's own webhooks refuse only what the platform would.
    pub fn is_admissions(&self) -> bool {
        self.message.contains("webhook") || self.message.contains("AdmissionPolicy")
    }
}

impl Error {
    pub fn input(message: impl Into<String>) -> Self {
        Self::Input(message.into())
    }

    pub fn action(action: impl Into<String>, cause: impl ToString) -> Self {
        Self::Action { action: action.into(), cause: cause.to_string() }
    }
}

/// Names what was being attempted when a library call failed.
pub trait Attempt<T> {
    /// `action` completes the sentence "cannot ...".
    fn attempt(self, action: impl Into<String>) -> Result<T>;
}

impl<T, E: std::error::Error> Attempt<T> for Result<T, E> {
    fn attempt(self, action: impl Into<String>) -> Result<T> {
        self.map_err(|error| Error::action(action, with_causes(&error)))
    }
}

/// Names the file that an I/O error is about.
pub trait AtPath<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::File { path: path.as_ref().into(), source })
    }
}

/// An error and its causes on one line, leaving out causes that their parent already quotes.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// Reports every input error at once, so that one run shows all there is to mend.
pub fn all_or_errors<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut messages) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(Error::Input(message)) if messages.contains(&message) => {}
            Err(Error::Input(message)) => messages.push(message),
            Err(other) => return Err(other),
        }
    }
    if messages.is_empty() { Ok(values) } else { Err(Error::Input(messages.join("\n"))) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_lost_etcd_is_an_outage_and_a_webhook_or_a_large_object_is_not() {
        let is_an_outage = |code, message: &str| super::Refusal { code, message: message.into() }.is_an_outage();
        assert!(is_an_outage(500, "rpc error: code = Unavailable") && is_an_outage(504, "Timeout: request did not complete"));
        assert!(!is_an_outage(500, "failed calling webhook: connection refused"));
        assert!(!is_an_outage(500, "etcdserver: request is too large") && !is_an_outage(422, "spec.connection: Required value"));
    }
}
