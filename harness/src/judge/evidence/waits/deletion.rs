//! Whether anything still moves the deletion of the root.

use super::{Analysis, LULL, State, Wait, busy_pods, has_been_silent, ready::PERIOD};
use crate::judge::evidence::{Evidence, Progress, removal};

/// For a deletion that no foreign finalizer holds, and that has not ended.
pub fn progress(evidence: &Evidence) -> Progress {
    let (world, mut analysis) = (&evidence.world, Analysis::empty(evidence));
    let hooks = removal::unfinished_hooks(world).map(|hook| Wait::Ready(hook.key()));
    analysis.explore(hooks.chain(busy_pods(world)).collect());
    if !analysis.questions.is_empty() {
        return Progress::Ask(analysis.questions.into_iter().collect());
    }
    let has_mover = analysis.first(|state| matches!(state, State::Moving | State::Ailing(_))).is_some();
    // With no word of a failure, the silence may be that of the namespace controller, which pauses between its rounds.
    let has_failure = !analysis.vertices.is_empty()
        || removal::refused_deletion(world).is_some()
        || world.apps().any(|app| app.errors().next().is_some());
    // A refusal stands only if it came again after the last change, such as the deletion of the webhook that made it.
    let is_outdated = removal::refused_deletion(world).is_some() && world.step.last_refusal < world.changed + LULL / 4;
    match !has_mover && !is_outdated && has_been_silent(world, if has_failure { 2 * LULL } else { 2 * PERIOD }) {
        true => Progress::Stuck,
        false => Progress::Waiting("objects are being deleted".into()),
    }
}
