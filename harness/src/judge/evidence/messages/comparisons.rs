//! Why Argo CD cannot compare an Application.

use super::{has_any, is_machines, is_refusal};
use crate::judge::evidence::{World, words::brief};
use crate::model::Condition;

pub enum ComparisonError {
    NoProject,
    InvalidSpec,
    OutOfScope,
    /// The repo-server lacked something of ours.
    Machine,
    Webhook,
    Render,
    Forbidden,
    Other,
}

pub fn comparison_error(world: &World, condition: Condition) -> ComparisonError {
    let has = |marks: &[&str]| has_any(condition.message(), marks);
    let is_of_the_source = has(&["load target state"]);
    match condition.kind() {
        "InvalidSpecError" if has(&["which does not exist"]) => ComparisonError::NoProject,
        "InvalidSpecError" => ComparisonError::InvalidSpec,
        _ if has(&["namespaced mode", "is not managed"]) => ComparisonError::OutOfScope,
        _ if is_machines(condition.message()) && !world.is_format_1() => ComparisonError::Machine,
        // All that the release of format 1 took for ours.
        _ if world.is_format_1()
            && is_of_the_source
            && has(&["no space left on device", "connection refused", "executable file not found", "signal: killed"]) =>
        {
            ComparisonError::Machine
        }
        _ if has(&["webhook"]) && !is_of_the_source => ComparisonError::Webhook,
        _ if has(&["load target state", "generate manifest"]) && !has(&["cluster version"]) => ComparisonError::Render,
        _ if is_refusal(condition.message()) => ComparisonError::Forbidden,
        _ => ComparisonError::Other,
    }
}

/// Argo CD wraps a tool's words in several layers of its own, and a whole command line.
pub fn own_words(message: &str) -> String {
    let words = ["Error: ", "desc = "].into_iter().find_map(|mark| message.rsplit_once(mark)).map_or(message, |(_, words)| words);
    brief(words.split("Use --debug").next().unwrap_or(words))
}
