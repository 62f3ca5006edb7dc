//! Who waits for whom in an ApplicationSet's RollingSync.

use super::{State, Vertex, Wait};
use crate::judge::evidence::{World, graph::Join, rollout, rollout::Turn, words::some_of};
use crate::model::{Key, Object};

fn waits(apps: &[Key]) -> Vec<Wait> {
    apps.iter().cloned().map(Wait::App).collect()
}

/// A set in the middle of its rollout.
pub fn of_set(world: &World, set: &Object) -> Option<Vertex> {
    let apps = rollout::unfinished(world, set);
    (!apps.is_empty()).then(|| Vertex::all(waits(&apps), format!("{} has yet to roll out {}", set.key(), some_of(&apps))))
}

/// An Application whose sync its set has yet to start.
pub fn of_application(key: &Key, turn: Turn) -> Vertex {
    let manual = |why: &str, way_out: &str| {
        let stub = format!("or stand in for it with --stub-child {}", key.name);
        Vertex::new(State::Undecided, format!("{key} needs a manual sync, because {why}. {way_out}; {stub}"))
    };
    match turn {
        Turn::Due => Vertex::new(State::Moving, format!("{key} is about to be synced by its ApplicationSet")),
        Turn::After(apps) => {
            Vertex::all(waits(&apps), format!("{key} waits for {}, in an earlier step of the RollingSync", some_of(&apps)))
        }
        Turn::Queued(apps) => {
            // A node that waits for any of its waits is reported as a cause, which a queue behind one is not.
            let join = if apps.len() == 1 { Join::All } else { Join::Any };
            let says = format!("{key} waits for {}, under the `maxUpdate` of its RollingSync step", some_of(&apps));
            Vertex::new(State::Waiting(join, waits(&apps)), says)
        }
        Turn::Paused => manual("its step of the RollingSync has a `maxUpdate` of 0", "Test with values that raise that"),
        Turn::Unselected => manual("no step of the RollingSync selects it", "Give it labels that a step matches"),
    }
}
