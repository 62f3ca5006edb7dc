//! When timers fall due: deadlines, retries and schedules. Times are in seconds from the start of the step.

use super::application::is_unsettled;
use crate::judge::evidence::World;
use crate::model::{App, Json, Key, Object};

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

/// The earliest that a failed attempt is followed by the next.
pub fn next_retry(world: &World, app: App) -> Option<i64> {
    let (state, failures) = (app.0.at("/status/operationState"), app.retry_count()?.try_into().unwrap_or(1u32));
    let backoff = state.at("/operation/retry/backoff");
    let seconds = |field: &str, default| match backoff[field].as_str() {
        Some(text) => text.parse().ok().or_else(|| Some(text.parse::<jiff::SignedDuration>().ok()?.as_secs())),
        None => Some(default),
    };
    let growth = backoff.number("/factor").unwrap_or(2).saturating_pow(failures.saturating_sub(1));
    let pause = seconds("duration", 5)?.saturating_mul(growth).min(seconds("maxDuration", 180)?);
    Some(world.seconds_into_step(state.time("/finishedAt")?) + pause)
}

/// When a CronJob, live or only rendered, next starts a Job. `None` if its schedule is beyond us.
pub fn next_run(world: &World, job: &Object) -> Option<i64> {
    let schedule = match job.text("/spec/schedule") {
        "@yearly" | "@annually" => "0 0 1 1 *",
        "@monthly" => "0 0 1 * *",
        "@weekly" => "0 0 * * 0",
        "@daily" | "@midnight" => "0 0 * * *",
        "@hourly" => "0 * * * *",
        fields => fields,
    };
    // Our controller manager keeps UTC.
    let zone = job["spec"]["timeZone"].as_str().unwrap_or("UTC");
    let now = world.header.started + jiff::SignedDuration::from_millis(world.now as i64);
    // A run that has just fallen due may not have started yet.
    let since = cronexpr::MakeTimestamp(now - jiff::SignedDuration::from_secs(10));
    let next = cronexpr::parse_crontab(&format!("{} {zone}", schedule.replace('?', "*"))).ok()?.find_next(since).ok()?;
    Some(world.seconds_into_step(next.timestamp()))
}
