//! Deadlines that turn a waiting object Degraded, and so end the attempt that waits for it.

use super::application::is_unsettled;
use crate::judge::evidence::World;
use crate::model::{App, Json, Key};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Timer {
    /// From the start of the step.
    pub second: i64,
    pub name: String,
}

/// When the last of the objects that the running attempt waits for gives up. `None` if one never does.
pub fn release(world: &World, app: App) -> Option<Timer> {
    let awaited = app.tasks().filter(|task| task.is_running() && (task.is_hook() || is_unsettled(app, &task.key())));
    awaited.map(|task| degrades(world, &task.key(), 0)).collect::<Option<Vec<_>>>()?.into_iter().max()
}

fn degrades(world: &World, key: &Key, depth: usize) -> Option<Timer> {
    let object = world.objects.get(key)?;
    let timer = |field: &str, from: Option<jiff::Timestamp>| {
        Some(Timer {
            second: world.seconds_into_step(from?) + object["spec"][field].as_i64()?,
            name: format!("{field} of {key}"),
        })
    };
    match key.kind.as_str() {
        "Deployment" => timer("progressDeadlineSeconds", object.condition("Progressing")?.time("/lastUpdateTime")),
        "Job" => timer("activeDeadlineSeconds", object.time("/status/startTime")),
        // The limit ends a ring of Applications that manage each other.
        "Application" if depth < 8 && !world.header.gate.as_ref().is_some_and(|gate| gate.holds_degraded) => {
            let unhealthy = App(object).resources().filter(|resource| resource.health() == "Progressing");
            unhealthy.filter_map(|resource| degrades(world, &resource.key(), depth + 1)).min()
        }
        _ => None,
    }
}
