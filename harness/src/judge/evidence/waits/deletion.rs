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
    let has_failure = !analysis.vertices.is_empty() || world.apps().any(|app| app.errors().next().is_some());
    match !has_mover && has_been_silent(world, if has_failure { 2 * LULL } else { 2 * PERIOD }) {
        true => Progress::Stuck,
        false => Progress::Waiting("objects are being deleted".into()),
    }
}
