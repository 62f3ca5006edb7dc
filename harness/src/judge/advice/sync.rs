//! What would let a failed task of a sync succeed.

use crate::judge::evidence::{World, messages::Cause};
use crate::judge::finding::Fix;
use crate::model::{Key, is_stubbed_group};

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const RECREATE: &str = "Force=true,Replace=true";
const SERVER_SIDE: &str = "ServerSideApply=true";

pub fn remedy(world: &World, key: &Key, cause: &Cause, was_rejected: bool) -> (String, Vec<Fix>) {
    let (words, option) = advice(world, key, cause, was_rejected);
    let fix = |option: &str| Fix::Annotate { object: key.clone(), name: SYNC_OPTIONS, value: Some(option.into()) };
    (words, option.map(fix).into_iter().collect())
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
        Cause::TooLarge => "Make it smaller, or split it.".into(),
        Cause::NoKind => {
            let has_stub = is_stubbed_group(&key.group) && !world.header.openshift_stubs;
            let stub = if has_stub { " --mode openshift has stubs for this API." } else { "" };
            format!("Put the CRD in the chart or, if users install it first, supply it with --prerequisite FILE.{stub}")
        }
        Cause::NoVersion => format!("Use an apiVersion that Kubernetes {} serves.", world.header.kubernetes),
        Cause::Lacks(absent) => format!("Add {absent} to the chart, or supply it with --prerequisite FILE."),
        Cause::NotPermitted => "Allow the kind and the destination in the AppProject.".into(),
        Cause::Forbidden => "See the `forbidden` finding.".into(),
        Cause::Webhook(_) => "See the `webhook-unavailable` finding.".into(),
        _ if was_rejected => "Mend what the API server names.".into(),
        _ => "Its log and Events say why it fails.".into(),
    };
    (words, None)
}
