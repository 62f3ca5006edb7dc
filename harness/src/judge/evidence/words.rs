//! How objects and servers' messages are quoted.

use std::collections::BTreeSet;

use super::World;
use crate::model::{App, Condition, Event, Json, Key, Object, workload};

/// An object's name, with the file that rendered it where that is known.
pub fn named(world: &World, key: &Key) -> String {
    world.origins.get(key).map_or_else(|| key.to_string(), |file| format!("{key} ({file})"))
}

/// A message on one line, and without its middle if it is long: servers put the useful part last.
pub fn brief(message: &str) -> String {
    const ROOM: usize = 420;
    let characters: Vec<char> = message.split_whitespace().collect::<Vec<_>>().join(" ").chars().collect();
    if characters.len() <= ROOM {
        return characters.into_iter().collect();
    }
    let (head, tail) = (&characters[..ROOM / 3], &characters[characters.len() - ROOM * 2 / 3..]);
    format!("{} [...] {}", String::from_iter(head), String::from_iter(tail))
}

/// Lists a few, and counts the rest.
pub fn some_of(names: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 6;
    let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    match names.len().checked_sub(SHOWN).filter(|more| *more > 1) {
        Some(more) => format!("{} and {more} more", names[..SHOWN].join(", ")),
        None => names.join(", "),
    }
}

/// The last Warning Events and log lines of an object and its pods, as indented lines.
pub fn last_words(world: &World, key: &Key) -> String {
    let quote = |event: &Event| format!("\n  Event {}: {}", event.reason(), brief(event.message()));
    let mut events: Vec<_> = world.warnings_about(key).iter().map(quote).collect();
    events.dedup();
    let complaint = world.objects.get(key).and_then(|object| super::platform::complaint(world, object));
    events.extend(complaint.map(|why| format!("\n  {why}")));
    let is_its = |pod: &Key| {
        let is_starting = world.objects.get(pod).is_some_and(|live| world.objects.workload_of(live) == *key);
        pod == key || is_starting || world.started_pods.get(pod).is_some_and(|(_, workload)| workload == key)
    };
    let log = world.logs.iter().rfind(|(pod, _)| is_its(pod)).into_iter().flat_map(|(_, log)| log.lines());
    events
        .split_off(events.len().saturating_sub(3))
        .into_iter()
        .chain(log.map(|line| format!("\n  log: {}", brief(line))))
        .collect()
}

pub const NOTHING_SAID: &str = "the cluster gives no reason";

/// The last thing that the cluster said about an object: a Warning Event, a condition that is bad news, or its health.
pub fn last_said(world: &World, key: &Key) -> String {
    let Some(object) = world.objects.get(key) else { return "it does not exist".into() };
    let event = world.warnings_about(key).last().map(|event| format!("{}: {}", event.reason(), event.message()));
    let is_bad_news = |condition: &Condition| {
        let is_a_complaint =
            ["Fail", "Error", "Remaining", "Degraded", "Suspended"].iter().any(|mark| condition.kind().contains(mark));
        condition.is_true() == is_a_complaint && !condition.message().is_empty()
    };
    let condition = Condition::all(object).find(is_bad_news);
    let condition = condition.map(|found| format!("{}={}: {}", found.kind(), found.status(), found.message()));
    let health = world.apps().find_map(|app| app.resource(key)).map(|resource| resource.health_message().to_owned());
    let said = match key.is_application() {
        true => Condition::all(object).last().map(Condition::message).or(Some(App(object).message())).map(Into::into),
        false if object.is_terminating() => condition.or_else(|| Some(what_holds(world, object))),
        false => event.or(condition).or(health),
    };
    brief(&said.filter(|said| !said.is_empty()).unwrap_or(NOTHING_SAID.into()))
}

fn what_holds(world: &World, object: &Object) -> String {
    let users = world.objects.of_kind("", "Pod").filter(|pod| workload::claims(pod).any(|claim| claim == object.key()));
    let users = some_of(users.map(|pod| world.objects.workload_of(pod)).collect::<BTreeSet<_>>());
    let finalizers = some_of(object.texts("/metadata/finalizers"));
    format!(
        "it is being deleted, and is held by {finalizers}{}{users}",
        if users.is_empty() { "" } else { " while it is mounted by " }
    )
}
