//! Puts proved drift into words: the field, both values, the cause and the way out.

use super::{Monitor, Track, departures};
use crate::judge::{Finding, World, diff, diff::Difference, finding::named};
use crate::model::{Code, Json, Key, Object};

const ONE_OWNER: &str = "Leave the field out of the template, so that it has one owner.";

pub(super) fn expiring_job(world: &World, job: &Object) -> Finding {
    let (key, seconds) = (job.key(), job.at("/spec/ttlSecondsAfterFinished"));
    let message = format!(
        "{} expires: spec.ttlSecondsAfterFinished has Kubernetes delete it {seconds} s after it ends\n  so it is OutOfSync from then on, or with self-heal runs again for ever",
        named(world, &key)
    );
    Finding::new(world, Code::Drift, message, [&key])
        .advise("Make it a hook with `argocd.argoproj.io/hook: Sync`, or remove ttlSecondsAfterFinished.")
}

pub(super) fn describe(world: &World, key: &Key, track: &Track) -> Finding {
    let name = named(world, key);
    let live = world.objects.get(key);
    let standing = world.rendered(key).zip(live).and_then(|((_, manifest), live)| departures(manifest, live).into_iter().next());
    let departed = track
        .departures
        .last()
        .map(|(_, difference, manager)| (difference.clone(), manager.clone().or_else(|| other_writer(world, key))));
    let (difference, cause, fix) = match (track.rerendered.first(), departed, standing) {
        (Some(difference), ..) => {
            let fix = "Take the value from values or an existing Secret: under Argo CD `lookup` finds nothing, so random values and certificates are new on each render.";
            (difference.clone(), "is different on each render".into(), fix)
        }
        (None, Some((difference, manager)), _) => {
            let scaler = Monitor::opposing_autoscaler(world, key).map(|scaler| format!(", for {}", named(world, &scaler.key())));
            let cause = format!("is changed by {}{}", manager.unwrap_or("another writer".into()), scaler.unwrap_or_default());
            (difference, cause, ONE_OWNER)
        }
        (None, None, Some(difference)) => match live.and_then(|live| diff::manager_of(live, &difference.path)) {
            Some(manager) => (difference, format!("is changed by {manager}"), ONE_OWNER),
            None => (difference, "is normalised or dropped by the server".into(), "Write the value as the server stores it."),
        },
        (None, None, None) => {
            let message = format!(
                "{name} does not stay Synced, although its syncs succeed{}",
                if live.is_none() { "\n  something keeps deleting it" } else { "" }
            );
            return Finding::new(world, Code::Drift, message, [key, &track.app])
                .advise("Run with --keep, and compare with `argocd app diff --core`.");
        }
    };
    let effect =
        if track.heals > 0 { format!("healed it {} time(s), and would go on", track.heals) } else { "stays OutOfSync".into() };
    let message = format!("{} of {name} {cause}{}\n  so {} {effect}", difference.field(), difference.lines(), track.app);
    // An object with a new name is another object, so no difference can be ignored.
    if difference.pointer() == "/metadata/name" {
        return Finding::new(world, Code::Drift, message, [key, &track.app]).advise("Give it a fixed name, or make it a hook.");
    }
    let all = track.rerendered.iter().chain(track.departures.iter().map(|(_, difference, _)| difference)).chain([&difference]);
    let pointers: std::collections::BTreeSet<_> = all.map(Difference::pointer).collect();
    let ignore = serde_json::json!({"ignoreDifferences": [{"group": key.group, "kind": key.kind, "name": key.name, "jsonPointers": pointers}]});
    let advice = format!(
        "{fix} Or add to the Application, with the sync option RespectIgnoreDifferences=true:\n{}",
        crate::yaml::to_string(&ignore).trim_end()
    );
    Finding::new(world, Code::Drift, message, [key, &track.app]).advise(advice)
}

fn other_writer(world: &World, key: &Key) -> Option<String> {
    world.writers.get(key).filter(|user| **user != world.header.controller).cloned()
}
