//! What would let a failed task of a sync succeed.

use crate::judge::evidence::{World, diff::pointer_to, messages::Cause, messages::invalid_field, secrets, words::named};
use crate::judge::finding::Fix;
use crate::model::{App, Json, Key, WAVE, has_sync_option, is_stubbed_group, position, secrets::Order};

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const RECREATE: &str = "Force=true,Replace=true";
const REPLACE: &str = "Replace=true";
const SERVER_SIDE: &str = "ServerSideApply=true";

pub fn remedy(world: &World, key: &Key, cause: &Cause, was_rejected: bool, said: &str) -> (String, Vec<Fix>) {
    if let Some(remedy) = supplying(world, key).filter(|_| !was_rejected) {
        return remedy;
    }
    let (words, option) = match leftover(world, key, said).filter(|_| *cause == Cause::Invalid) {
        Some(words) => (words, Some(REPLACE)),
        None => advice(world, key, cause, was_rejected),
    };
    let fix = |option: &str| {
        let own = world.rendered(key).and_then(|(_, manifest)| manifest.annotation(SYNC_OPTIONS)).unwrap_or_default();
        let is_kept = |old: &&str| option.split(',').all(|new| new.split('=').next() != old.split('=').next());
        let all: Vec<_> = own.split(',').map(str::trim).filter(|old| !old.is_empty()).filter(is_kept).chain([option]).collect();
        Fix::Annotate { object: key.clone(), name: SYNC_OPTIONS, value: Some(all.join(",")) }
    };
    (words, option.map(fix).into_iter().collect())
}

/// For an object that asks for a Secret, and has failed for lack of its store or of another Secret.
fn supplying(world: &World, key: &Key) -> Option<(String, Vec<Fix>)> {
    let order = Order::of(world.objects.get(key)?).filter(|order| secrets::is_ours(world, *order))?;
    let absent = order.awaited(&world.objects).filter(|awaited| world.objects.get(awaited).is_none())?;
    let ((app, manifest), name) = (world.rendered(key)?, named(world, &absent));
    Some(match (world.rendered(&absent).and_then(|(owner, found)| Some((owner, position(found)?))), position(manifest)?) {
        (Some((owner, late)), own) if owner == app && late.phase == own.phase => {
            let words = format!("Move {name} from {late} to {own}: set `{WAVE}: \"{}\"`.", own.wave);
            (words, vec![Fix::Annotate { object: absent, name: WAVE, value: Some(own.wave.to_string()) }])
        }
        (Some((owner, _)), _) => (format!("Have {owner} apply {name} before {key}."), Vec::new()),
        (None, _) => {
            (format!("Add {absent} to the chart or, if users' clusters have it, supply it with --prerequisite FILE."), Vec::new())
        }
    })
}

/// Advice for a field that the server objects to, and that only the live object has. No edit of the template removes it.
fn leftover(world: &World, key: &Key, said: &str) -> Option<String> {
    let field = invalid_field(said)?;
    let pointer = pointer_to(field);
    let ((app, manifest), live) = world.rendered(key).zip(world.objects.get(key))?;
    let is_server_side = has_sync_option(manifest, SERVER_SIDE) || App(world.objects.get(app)?).has_sync_option(SERVER_SIDE);
    let other = if is_server_side { " `ServerSideApply=false` there may do as well." } else { "" };
    (live.has(&pointer) && !manifest.has(&pointer)).then(|| {
        format!("{field} is left from the version before, and an apply does not remove it. Set `{SYNC_OPTIONS}: {REPLACE}` on the object.{other}")
    })
}

/// The way out in words, and the object's sync option that takes it, if there is one.
fn advice(world: &World, key: &Key, cause: &Cause, was_rejected: bool) -> (String, Option<&'static str>) {
    let recreated = format!("recreated with `{SYNC_OPTIONS}: {RECREATE}`");
    let words = match cause {
        Cause::Immutable(field) if key.kind == "PersistentVolumeClaim" => {
            format!("Keep {field} as it was. Recreating the claim would lose its data.")
        }
        Cause::Immutable(_) if key.kind == "Job" => {
            let caution = "Replace for the whole Application does not help.";
            return (format!("Make it a hook, or have this Job alone {recreated}. {caution}"), Some(RECREATE));
        }
        Cause::Immutable(field) => {
            let gentle = format!("Keep {field} as it was, or give the object a new name.");
            return (format!("{gentle} To accept downtime, have it {recreated}."), Some(RECREATE));
        }
        Cause::TooLargeToAnnotate => {
            let why = "Client-side apply copies the object into an annotation of at most 256 KiB.";
            return (format!("{why} Set `{SYNC_OPTIONS}: {SERVER_SIDE}` on it, or split it."), Some(SERVER_SIDE));
        }
        Cause::Nameless => "Give it a `name`, or make it a hook with `argocd.argoproj.io/hook: Sync`.".into(),
        Cause::TooLarge => "Make it smaller, or split it.".into(),
        Cause::NoKind if let Some(flag) = secrets::declaring(world, key) => {
            let subscribed = super::platform::defining(world, key).map(|(words, _)| words);
            let own = subscribed
                .unwrap_or("Otherwise install the operator first, in an earlier Application or with --prerequisite.".into());
            format!("If users' clusters have its operator, say so with {flag}. {own}")
        }
        Cause::NoKind if let Some((words, skips)) = super::platform::defining(world, key) => {
            return (words, skips.then_some(super::platform::SKIP_DRY_RUN));
        }
        Cause::NoKind => {
            let has_stub = is_stubbed_group(&key.group) && !world.header.openshift_stubs;
            let stub = if has_stub {
                " --mode openshift has stubs for this API."
            } else if key.group.ends_with("open-cluster-management.io") {
                " --mode acm has stubs for ACM's APIs."
            } else {
                ""
            };
            format!("Put the CRD in the chart or, if users install it first, supply it with --prerequisite FILE.{stub}")
        }
        Cause::NoVersion => format!("Use an apiVersion that Kubernetes {} serves.", world.header.kubernetes),
        Cause::Lacks(absent) => format!("Add {absent} to the chart, or supply it with --prerequisite FILE."),
        Cause::NotPermitted => "Allow the kind and the destination in the AppProject.".into(),
        Cause::Forbidden => "See the `forbidden` finding.".into(),
        Cause::Webhook(_) => "See the `webhook-unavailable` finding.".into(),
        _ if was_rejected => "Mend what the API server names.".into(),
        _ => super::pods::mending(world, key),
    };
    (words, None)
}
