//! Where an Application stands in its ApplicationSet's RollingSync. The set's controller takes automated sync off
//! such an Application, and starts its syncs itself (argo-cd, `applicationset/controllers/applicationset_controller.go`).

use serde_json::Value;

use super::World;
use crate::model::{App, Json, Key, Object};

const STEPS: &str = "/spec/strategy/rollingSync/steps";
const STATUSES: &str = "/status/applicationStatus";

/// Why the set's controller has not synced an Application to what is now wanted.
#[derive(Debug, PartialEq)]
pub enum Turn {
    /// Its sync is about to be started.
    Due,
    /// All of these, of earlier steps, must be Synced and Healthy first.
    After(Vec<Key>),
    /// These use up the `maxUpdate` of its step, and one of them must be Synced and Healthy first.
    Queued(Vec<Key>),
    /// Its step has a `maxUpdate` of 0, which leaves the sync to a person.
    Paused,
    /// No step selects it, which does the same.
    Unselected,
}

/// Whether the set has steps, and its controller follows them. Only with progressive syncs does it list statuses.
pub fn is_rolling(set: &Object) -> bool {
    has_steps(set) && !set.list(STATUSES).is_empty()
}

fn has_steps(set: &Object) -> bool {
    set.text("/spec/strategy/type") == "RollingSync" && !set.list(STEPS).is_empty()
}

/// Unlike [`set_of`], this also holds before the set, or its status, is on record.
pub fn is_in_a_rolling_set(world: &World, app: App) -> bool {
    app.0.owner().is_some_and(|owner| owner.kind == "ApplicationSet" && world.objects.get(&owner).is_none_or(has_steps))
}

/// The ApplicationSet that starts this Application's syncs.
pub fn set_of<'a>(world: &'a World, app: App) -> Option<&'a Object> {
    world.objects.get(&app.0.owner()?).filter(|set| is_rolling(set))
}

/// For an Application that is OutOfSync and has no operation. `None` if it is in no rollout, or has had its turn.
pub fn turn(world: &World, app: App) -> Option<Turn> {
    let set = set_of(world, app).filter(|_| app.phase() != "Succeeded" || !app.operation_is_current())?;
    Some(turn_among(set, &members(world, set), app))
}

/// The Applications that keep the set Progressing, and so its parent waiting.
pub fn unfinished(world: &World, set: &Object) -> Vec<Key> {
    match is_rolling(set) && set.holds("RolloutProgressing") {
        true => unfinished_before(usize::MAX, set, &members(world, set)),
        false => Vec::new(),
    }
}

/// Whether nothing but a status has gone from Waiting to Pending or back. Argo CD 3.4 does that many times a second
/// for as long as a sync lasts, because it takes the automated sync that it switched off for a change of the spec.
pub fn is_flicker(old: &Object, new: &Object) -> bool {
    let steady = |set: &Object| -> Vec<_> {
        let entries = set.list(STATUSES).iter();
        entries.map(|entry| (entry["application"].clone(), entry.text("/status").replace("Pending", "Waiting"))).collect()
    };
    let facts = ["/spec", "/status/conditions", "/status/resources", "/metadata/deletionTimestamp"];
    is_rolling(new) && facts.iter().all(|fact| old.at(fact) == new.at(fact)) && steady(old) == steady(new)
}

fn members<'a>(world: &'a World, set: &Object) -> Vec<App<'a>> {
    world.apps().filter(|app| app.0.owner() == Some(set.key())).collect()
}

fn step_of(set: &Object, app: App) -> Option<usize> {
    set.list(STEPS).iter().position(|step| selects(step, app))
}

fn status_of<'a>(set: &'a Object, app: App) -> &'a str {
    set.list(STATUSES).iter().find(|entry| entry["application"] == app.0.name()).map_or("", |entry| entry.text("/status"))
}

fn unfinished_before(step: usize, set: &Object, members: &[App]) -> Vec<Key> {
    // The set's status lags, so one that is ready holds nothing up, whatever that says.
    let is_unfinished = |app: &&App| !app.is_ready() && status_of(set, **app) != "Healthy";
    let earlier = members.iter().filter(|app| step_of(set, **app).is_some_and(|its| its < step));
    earlier.filter(is_unfinished).map(|app| app.0.key()).collect()
}

fn turn_among(set: &Object, members: &[App], app: App) -> Turn {
    let Some(step) = step_of(set, app) else { return Turn::Unselected };
    let earlier = unfinished_before(step, set, members);
    // Upstream counts an Application that no step selects with the first.
    let peers = || members.iter().copied().filter(|other| step_of(set, *other).unwrap_or(0) == step);
    let is_updating = |app: &App| matches!(status_of(set, *app), "Pending" | "Progressing") && !app.is_ready();
    let updating: Vec<_> = peers().filter(is_updating).map(|other| other.0.key()).collect();
    match max_update(&set.list(STEPS)[step], peers().count()) {
        _ if !earlier.is_empty() => Turn::After(earlier),
        _ if is_updating(&app) => Turn::Due,
        Some(0) => Turn::Paused,
        Some(limit) if updating.len() >= limit => Turn::Queued(updating),
        _ => Turn::Due,
    }
}

/// Not a label selector: an operator that upstream does not know matches exactly where the label is absent.
fn selects(step: &Value, app: App) -> bool {
    step.list("/matchExpressions").iter().all(|expression| {
        let is_listed =
            app.0.label(expression.text("/key")).map(|value| expression.texts("/values").any(|listed| listed == value));
        matches!((expression.text("/operator"), is_listed), ("In", Some(true)) | ("NotIn", Some(false)))
            || is_listed.is_none() && expression["operator"] != "In"
    })
}

/// How many of a step's `size` Applications may be updated at a time.
fn max_update(step: &Value, size: usize) -> Option<usize> {
    match &step["maxUpdate"] {
        Value::String(share) if share == "0%" => Some(0),
        // Any other text allows at least one, be it no percentage at all.
        Value::String(share) => {
            let percent = share.strip_suffix('%').and_then(|number| number.parse::<usize>().ok()).unwrap_or(0);
            Some((percent.saturating_mul(size) / 100).max(1))
        }
        count => count.as_i64().map(|count| usize::try_from(count).unwrap_or(0)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A name, its label `stage`, and its status in the set.
    type Member<'a> = (&'a str, &'a str, &'a str);

    /// The turn of the last member, where the steps select `test` and then `live`.
    fn turn_of_last(max_update: Value, members: &[Member]) -> Turn {
        let step =
            |stage| json!({"matchExpressions": [{"key": "stage", "operator": "In", "values": [stage]}], "maxUpdate": max_update});
        let statuses: Vec<_> = members.iter().map(|(name, _, status)| json!({"application": name, "status": status})).collect();
        let strategy = json!({"rollingSync": {"steps": [step("test"), step("live")]}});
        let set = json!({"spec": {"strategy": strategy}, "status": {"applicationStatus": statuses}});
        let object = |(name, stage, _): &Member| json!({"metadata": {"name": name, "labels": {"stage": stage}}}).into();
        let objects: Vec<Object> = members.iter().map(object).collect();
        let apps: Vec<_> = objects.iter().map(App).collect();
        turn_among(&set.into(), &apps, apps[apps.len() - 1])
    }

    fn keys(names: &[&str]) -> Vec<Key> {
        names.iter().map(|name| Key::new("", "", "", name)).collect()
    }

    #[test]
    fn an_application_waits_for_the_unfinished_ones_of_earlier_steps_only() {
        let (done, busy, last) = (("a", "test", "Healthy"), ("b", "test", "Progressing"), ("z", "live", "Waiting"));
        let (stray, peer) = (("c", "other", "Waiting"), ("d", "live", "Progressing"));
        assert_eq!(turn_of_last(Value::Null, &[done, busy, stray, peer, last]), Turn::After(keys(&["b"])));
        assert_eq!(turn_of_last(Value::Null, &[done, stray, peer, last]), Turn::Due);
        assert_eq!(turn_of_last(Value::Null, &[busy, stray]), Turn::Unselected);
    }

    #[test]
    fn max_update_queues_or_pauses_a_step() {
        let members = [("a", "live", "Progressing"), ("b", "live", "Waiting"), ("c", "live", "Waiting")];
        for one in [json!(1), json!("10%"), json!("66%"), json!("many")] {
            assert_eq!(turn_of_last(one, &members), Turn::Queued(keys(&["a"])));
        }
        assert_eq!([json!(2), json!("67%")].map(|two| turn_of_last(two, &members)), [Turn::Due, Turn::Due]);
        assert_eq!([json!(0), json!("0%")].map(|none| turn_of_last(none, &members)), [Turn::Paused, Turn::Paused]);
    }

    #[test]
    fn expressions_match_as_upstreams_do() {
        let app = json!({"metadata": {"labels": {"stage": "test"}}}).into();
        let matches = |key, value| {
            ["In", "NotIn", "Exists"].map(|operator| {
                selects(&json!({"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]}), App(&app))
            })
        };
        assert_eq!(matches("stage", "test"), [true, false, false]);
        assert_eq!(matches("stage", "live"), [false, true, false]);
        assert_eq!(matches("absent", "test"), [false, true, true]);
    }
}
