//! Ways out of a fault, in words and as changes that `--verify-advice` can try.

mod amendments;
mod constraints;
mod order;
mod platform;
mod pods;
mod rights;
mod sync;

use std::collections::BTreeSet;

pub use amendments::amendments;

use super::evidence::waits::SourceFault;
use super::evidence::{World, messages::is_by_constraints, words::named};
use super::fault::{Deletion, Diagnosis, DriftCause};
use super::finding::Fix;
use crate::model::{Key, WAVE, is_hook, position, workload::Need};

const FROM_VALUES: &str = "Take the value from values or an existing Secret: under Argo CD `lookup` finds nothing, so random values and certificates are new on each render.";

pub fn remedy(world: &World, diagnosis: &Diagnosis) -> (String, Vec<Fix>) {
    let words: &str = match diagnosis {
        Diagnosis::Refused(request) => return rights::remedy(world, request),
        Diagnosis::Deadlock(chains) => return order::remedy(world, chains),
        Diagnosis::TaskFailed { object, cause, was_rejected, words } => {
            return sync::remedy(world, object, cause, *was_rejected, words);
        }
        Diagnosis::PodRefused { workload, words } if is_by_constraints(words) => {
            return constraints::remedy(world, workload, words);
        }
        Diagnosis::WebhookDown(server) => &webhook(world, server.as_ref()),
        Diagnosis::Timeout => "Nothing proves that it is stuck. If it is only slow, raise --timeout.",
        Diagnosis::LateTimer(second) => &format!("Shorten the delay or, if it is meant, add --timeout {}m.", second / 60 + 2),
        Diagnosis::Silent(true) => "Mend what the cluster's last words name. Run with --keep to look around.",
        Diagnosis::Silent(false) => "Check its spec for what would keep its controller idle. Run with --keep to look around.",
        Diagnosis::Unplaceable { workload, is_rollout } => pods::placing(world, workload, *is_rollout),
        Diagnosis::OperationFailed => "Mend what the message names.",
        Diagnosis::TemplateError => "Mend the template or the values. `helm template` shows the same error.",
        Diagnosis::HelmOnly(feature) => {
            &format!("Let the template render without `{feature}`: take what it needs from values, or fall back on a default.")
        }
        Diagnosis::Source(fault) => source(*fault),
        Diagnosis::EmptyRoot => "Check the path, and the values that switch the templates on.",
        Diagnosis::Generator => "Mend the generator or the template.",
        Diagnosis::UnresolvedCandidate => "Publish or mirror the new version before the upgrade.",
        Diagnosis::PrunedButHeld => "Keep what removes the finalizer for one release longer than the object.",
        Diagnosis::Held(Some(operator)) => &format!(
            "Put {} and its rights in an earlier wave than this object: waves are deleted in reverse.",
            named(world, operator)
        ),
        Diagnosis::Held(None) => "Leave the finalizer out of the manifest, or install what removes it with --prerequisite.",
        Diagnosis::DeleteHookLacks(need) if need.kind == "Namespace" => {
            &format!("Keep {need} with `argocd.argoproj.io/sync-options: Delete=false`, or run the hook in another namespace.")
        }
        Diagnosis::DeleteHookLacks(need) => {
            &format!("Make {need} a hook of the same kind, so that it is created again for the Job.")
        }
        Diagnosis::StillThere => "See what holds these objects, and whether a delete hook can still run.",
        Diagnosis::Unhealthy(key) => &pods::aiming(world, key).unwrap_or_else(|| pods::mending(world, key)),
        Diagnosis::KilledByProbe => {
            "Check the probe's command, path and port. If the program is only slow to start, give it a `startupProbe`."
        }
        Diagnosis::PodRefused { workload, words } => &pods::admitting(world, workload, words),
        Diagnosis::PodLacks(need) => &lacked(world, need),
        Diagnosis::Drift { object, cause, pointers } => return drift(object, *cause, pointers),
        Diagnosis::RandomName => "Give it a fixed name, or make it a hook.",
        Diagnosis::ClockBound => "Leave `now` out of it. To run a Job on every sync, make it a hook.",
        Diagnosis::RandomHook => FROM_VALUES,
        Diagnosis::RewrittenByHook => {
            "Have the hook leave a Secret that exists as it is. Argo CD runs install hooks on every sync."
        }
        Diagnosis::Wiped => "Make it a plain resource with no Replace=true, so that a sync keeps what others write.",
        Diagnosis::ExpiringJob => "Make it a hook with `argocd.argoproj.io/hook: Sync`, or remove ttlSecondsAfterFinished.",
        Diagnosis::UnexplainedDrift => "Run with --keep, and compare with `argocd app diff --core`.",
        Diagnosis::SharedResource => "Leave it in one Application, or give each copy its own name.",
        Diagnosis::GateOpen if world.header.gate.is_none() => {
            "Waves wait for child Applications only if argocd-cm has `resource.customizations.health.argoproj.io_Application` \
             before the first sync. Make sure that your installer's setting reaches Argo CD; --mode gated shows the effect."
        }
        Diagnosis::GateOpen => {
            "A child reads Healthy before its objects exist, and when they cannot be applied. Have the health check demand Synced as well."
        }
        Diagnosis::Unmirrored(lack) => platform::redirecting(lack),
        Diagnosis::EgressBySource => {
            "Vendor it, or mirror it: add it to --mirror-list, or serve a copy with --repo-alias URL=PATH."
        }
        Diagnosis::EgressByPod => "Put what it fetches into its image, or let a value point it at a mirror.",
        Diagnosis::Mismatch => "Lines with - are expected, and lines with + were found.",
        Diagnosis::EditUndone { by_controller: true } => {
            "Leave the field out of the template, or list it in `ignoreDifferences` with RespectIgnoreDifferences=true."
        }
        Diagnosis::EditUndone { by_controller: false } => {
            "A controller should remove only a value that it wrote itself, and that nobody has replaced since."
        }
        Diagnosis::EditNotHealed => {
            "Self-heal restores only fields that the manifest sets. Set the field, and turn on `selfHeal`."
        }
        Diagnosis::Exercise { is_simulated: true } => "No container ran here. If it needs one, use --provider kind.",
        Diagnosis::Exercise { is_simulated: false } => "See its output. Run with --keep to try it by hand.",
        Diagnosis::ForbiddenPattern => "Prevent the error, even if a retry cures it.",
        Diagnosis::UidLost => {
            "Keep its name, and do not force or replace it. If the loss is meant, allow `assertion-failed` for it."
        }
        Diagnosis::Excluded => {
            "Have a workload create it, and give that workload the right. Where `resource.exclusions` in argocd-cm is the cause, \
             users must change that; test with --argocd-cm."
        }
        Diagnosis::UnknownHook => "Name a hook that exists, such as `PreSync` or `pre-install`, or remove the annotation.",
        Diagnosis::HookNotRun => {
            "Have a plain resource change with the hook, such as a ConfigMap with its checksum. If users sync by hand, add the `resync` step."
        }
        Diagnosis::RenderedTwice => "Give each its own name, or merge the two.",
        Diagnosis::DroppedField => {
            "Kubernetes drops a field that it does not know. Check its spelling and its indentation, or remove it."
        }
        Diagnosis::SpentServer => "Make it a plain resource.",
        Diagnosis::UnknownPort => "Name one of the container's `ports`, or give the number.",
        Diagnosis::LeadsNowhere => "Make the two agree, so that traffic reaches the pods.",
        Diagnosis::AbandonedClaim => {
            "Keep the names of the StatefulSet and of its claim templates. If users move the data themselves, allow `data-loss` for the claim."
        }
        Diagnosis::Lost(deletion) => loss(*deletion),
    };
    (words.into(), Vec::new())
}

fn source(fault: SourceFault) -> &'static str {
    match fault {
        SourceFault::Render => "Mend the source's path, version, templates or values.",
        SourceFault::InvalidSpec => "Mend the Application's spec, or its AppProject.",
        SourceFault::OutOfScope => {
            "A namespace-scoped Argo CD manages only namespaced objects, in namespaces labelled for it. See --managed-namespace."
        }
        SourceFault::Forbidden => "See the `forbidden` finding.",
        SourceFault::Comparison => "Argo CD cannot compare the manifests with the cluster. Mend what the message names.",
    }
}

fn webhook(world: &World, server: Option<&Key>) -> String {
    let after = server.and_then(|server| {
        Some(format!("{}, for example `{WAVE}: \"{}\"`", named(world, server), position(world.rendered(server)?.1)?.wave + 2))
    });
    format!(
        "Apply them in a later wave than {}. Endpoints lag a ready pod, so put a hook that waits for the webhook to answer in the wave between.",
        after.unwrap_or("the webhook's workload".into())
    )
}

fn lacked(world: &World, need: &Need) -> String {
    match world.rendered(&need.object).is_some_and(|(_, manifest)| is_hook(manifest)) {
        true => format!("Make {} a plain resource: pods need it whenever they start.", named(world, &need.object)),
        false => format!("Add {need} to the chart or, if users create it themselves, supply it with --prerequisite FILE."),
    }
}

fn drift(key: &Key, cause: DriftCause, pointers: &BTreeSet<String>) -> (String, Vec<Fix>) {
    let ignoring = |entry| vec![Fix::Ignore { object: key.clone(), entry }];
    let fix = match cause {
        DriftCause::Random => FROM_VALUES,
        DriftCause::OtherWriter => "Leave the field out of the template, so that it has one owner.",
        DriftCause::Platform(part) => platform::yielding(part),
        DriftCause::Dropped => "Leave the field out of the template, since the server does not store it.",
        DriftCause::Normalised => "Write the value as the server stores it.",
        DriftCause::IgnoredButWritten => {
            let words = "`ignoreDifferences` only hides the field. Add the sync option RespectIgnoreDifferences=true, or leave the field out of the template.";
            return (words.into(), ignoring(None));
        }
    };
    let ignore = serde_json::json!({"ignoreDifferences": [{"group": key.group, "kind": key.kind, "name": key.name, "jsonPointers": pointers}]});
    let entry = crate::yaml::to_string(&ignore);
    let words =
        format!("{fix} Or add to the Application, with the sync option RespectIgnoreDifferences=true:\n{}", entry.trim_end());
    (words, ignoring(Some(ignore["ignoreDifferences"][0].clone())))
}

fn loss(deletion: Deletion) -> &'static str {
    match deletion {
        Deletion::Hook => "Make it a plain resource. If it must come first, give it an early `argocd.argoproj.io/sync-wave`.",
        Deletion::Forced => "Take Force=true off it.",
        Deletion::Pruned => {
            "Keep its name, or give it `argocd.argoproj.io/sync-options: Prune=false` a release ahead. If the loss is meant, allow `data-loss` for it."
        }
        Deletion::Other => "Keep it from being deleted. If the loss is meant, allow `data-loss` for it.",
    }
}
