//! What would get a workload's pods admitted, placed or started.

use crate::judge::evidence::messages::{Refuser, refuser};
use crate::judge::evidence::{World, words::last_words, words::named, words::some_of};
use crate::model::{ADMISSION, Json, Key};

pub fn admitting(world: &World, workload: &Key, words: &str) -> String {
    let here = |kind: &str, name: &str| named(world, &Key::new("", kind, &workload.namespace, name));
    match refuser(words) {
        Refuser::PodSecurity => {
            let namespace = named(world, &Key::new("", "Namespace", "", &workload.namespace));
            format!(
                "Give the pod template the settings that the refusal lists. If it needs more, lower `pod-security.kubernetes.io/enforce` on {namespace}."
            )
        }
        Refuser::Quota(name) if words.contains("must specify") => {
            format!(
                "Give every container the `resources` that {} asks for, init containers included.",
                here("ResourceQuota", &name)
            )
        }
        Refuser::Quota(name) => {
            let is_rollout = workload.kind == "Deployment" && world.step.before.get(workload).is_some();
            let surge = if is_rollout {
                " A rolling update needs room for old and new pods together, unless `maxSurge` is 0."
            } else {
                ""
            };
            format!("Ask for less, or raise {}.{surge}", here("ResourceQuota", &name))
        }
        Refuser::LimitRange => format!("Bring the containers' `resources` within the LimitRange of {}.", workload.namespace),
        Refuser::Policy(name) => {
            let policy = named(world, &Key::new(ADMISSION, "ValidatingAdmissionPolicy", "", &name));
            format!("Change the pod template so that {policy} accepts it, or exempt it in the policy's binding.")
        }
        Refuser::Webhook(name) => format!("Change the pod template so that the webhook {name} accepts it."),
        Refuser::Kubelet if words.contains("root") => "With `runAsNonRoot`, set a `runAsUser` above 0.".into(),
        Refuser::Constraints | Refuser::Validation | Refuser::Kubelet | Refuser::Other => {
            "Change what the refusal names in the pod template.".into()
        }
    }
}

pub fn placing(world: &World, workload: &Key, is_rollout: bool) -> &'static str {
    let surges = world.objects.get(workload).is_some_and(|live| live.has("/spec/strategy/rollingUpdate"));
    match (is_rollout, surges) {
        (true, true) => {
            "Let an old pod go first: set `strategy.rollingUpdate` to `maxUnavailable: 1` and `maxSurge: 0`, or use `type: Recreate`."
        }
        (true, false) => "Let an old pod go first: set `maxUnavailable: 1` and `maxSurge: 0` in its update strategy.",
        (false, _) => {
            "Loosen the rule that the scheduler names: prefer it rather than require it, or drop the shared port or volume."
        }
    }
}

/// For an autoscaler whose target does not exist.
pub fn aiming(world: &World, scaler: &Key) -> Option<String> {
    let reference = world.objects.get(scaler).filter(|_| scaler.kind == "HorizontalPodAutoscaler")?.at("/spec/scaleTargetRef");
    let target = Key { namespace: scaler.namespace.clone(), ..Key::referred_by(reference) };
    let is_scalable = |key: &Key| matches!(key.kind.as_str(), "Deployment" | "StatefulSet") && key.namespace == scaler.namespace;
    let workloads = some_of(world.manifests().map(|(_, manifest)| manifest.key()).filter(is_scalable));
    let known = if workloads.is_empty() { String::new() } else { format!(" The subject has {workloads}.") };
    world.objects.get(&target).is_none().then(|| format!("Its `scaleTargetRef` names {target}, which does not exist.{known}"))
}

/// Points only to what the finding really quotes.
pub fn mending(world: &World, key: &Key) -> String {
    let general = match last_words(world, key) {
        quoted if quoted.contains("\n  log: ") => "Its log says why. Run with --keep to look around.",
        quoted if !quoted.is_empty() => "Mend what its Events name. Run with --keep to look around.",
        _ => "Mend what the message names. Run with --keep to look around.",
    };
    let user = || super::platform::assigned_user(world, key).unwrap_or_default();
    super::platform::mending(world, key).unwrap_or_else(|| general.to_owned() + &user())
}
