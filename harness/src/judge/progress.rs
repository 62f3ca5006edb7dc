//! Whether the running step can end.

use super::evidence::waits::{Analysis, deletion};
use super::evidence::{Evidence, Progress, convergence, removal};
use crate::model::Step;

pub fn of(evidence: &Evidence) -> Progress {
    let world = &evidence.world;
    let has_fall = evidence.containers.fallen().next().is_some();
    let own = match world.current_step() {
        Some(Step::Delete) => removal::progress(world).unwrap_or_else(|| deletion::progress(evidence)),
        Some(Step::Edit(edit)) => evidence.edit.progress(world, edit),
        Some(Step::Assert(assertion)) if !evidence.is_beside_assertion => evidence.assertions.progress(world, assertion),
        Some(Step::Terminate) if world.apps().any(|app| app.phase() == "Terminating") => Progress::Waiting("syncs to end".into()),
        Some(Step::Settle) if has_fall || convergence::is_converged(world) => {
            hold(evidence).map_or(Progress::Done, Progress::Waiting)
        }
        _ => Progress::Done,
    };
    match own {
        Progress::Done | Progress::Stuck if world.must_converge() && !convergence::is_converged(world) => {
            // A container that has fallen settles it, though its workload may be on its way up again.
            if has_fall { Progress::Stuck } else { Analysis::of(evidence).progress() }
        }
        own => own,
    }
}

/// Why `settle` should go on holding a converged cluster.
fn hold(evidence: &Evidence) -> Option<String> {
    let world = &evidence.world;
    let held = world.now - world.step.started;
    // The last second is for the refresh that ends the step.
    if evidence.is_cut_short() || held + 1_000 >= world.step.bound {
        return None;
    }
    let soak = world.header.soak.checked_sub(held).map(|left| format!("soaking for {} s more", left / 1000));
    evidence.containers.pending(world).or(soak).or_else(|| evidence.drift.pending(world))
}
