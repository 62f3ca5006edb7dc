//! An object that arrives at the wrong time, never arrives, or does not stay.

use serde_json::Value;

use super::{Kind, on_install};
use crate::chart::RANDOM;
use crate::draft::Draft;
use crate::manifest::{ARGO_HOOK, HELM_HOOK, Manifest, WAVE};
use crate::pods::{ACCOUNT, CLAIM, Role, SETTINGS};

pub const KINDS: &[Kind] = &[
    // A serving pod needs the object, so no pod can start again once the sync has deleted it.
    on_install("needed-object-deleted-on-success", |draft| draft.pick(draft.vital(SETTINGS)).map(delete_on_success)),
    // The workload serves, and is gone after the sync. Another plain object remains, so the sync does start.
    on_install("workload-deleted-on-success", |draft| {
        let has_others = draft.those(|object| !object.is_hook()).len() > 1;
        draft.pick(draft.serving_where(|_| has_others)).map(delete_on_success)
    }),
    // For these two: a serving pod needs the object, no workload could create it, and Argo CD never applies it.
    on_install("needed-object-made-test-hook", |draft| {
        draft.pick(draft.vital(SETTINGS)).map(|it| it.annotate(HELM_HOOK, "test"))
    }),
    on_install("needed-object-skipped", |draft| draft.pick(draft.vital(SETTINGS)).map(|it| it.annotate(ARGO_HOOK, "Skip"))),
    // The Job ran in a sync, and Argo CD ignores a hook of a phase that it does not know.
    on_install("argo-hook-misspelt", |draft| replace_phase(draft, ARGO_HOOK, "Postsync")),
    // The Job ran in a sync, and Helm leaves out a hook of a phase that it does not know.
    on_install("helm-hook-misspelt", |draft| replace_phase(draft, HELM_HOOK, "post-instal")),
    // For these three: it holds an object of the chart or a pod's data, and each sync deletes a hook before it makes it again.
    on_install("namespace-made-hook", |draft| draft.pick(draft.namespaces_in_use()).map(make_early_hook)),
    on_install("definition-made-hook", |draft| draft.pick(draft.definitions_in_use()).map(make_early_hook)),
    on_install("claim-made-hook", |draft| draft.pick(draft.vital(&[CLAIM])).map(|claim| claim.annotate(ARGO_HOOK, "Sync"))),
    // A serving pod uses the Secret, and each sync changes its value while Argo CD shows no difference.
    on_install("hook-secret-random", |draft| {
        let secret = draft.pick(draft.vital(&["Secret"]))?;
        let key = secret.at("/data").as_object().or(secret.at("/stringData").as_object())?.keys().next()?.clone();
        secret.remove("/data", &key);
        secret.entry("/stringData")[key] = RANDOM.into();
        make_early_hook(secret);
        Some(())
    }),
    // The workload's wave waits for pods that cannot start without the object.
    on_install("needed-object-in-later-wave", move_need_to_last_wave),
];

fn make_early_hook(object: &mut Value) {
    object.annotate(HELM_HOOK, "pre-install,pre-upgrade");
}

fn delete_on_success(object: &mut Value) {
    object.annotate(ARGO_HOOK, "Sync");
    object.annotate("argocd.argoproj.io/hook-delete-policy", "HookSucceeded");
}

fn replace_phase(draft: &mut Draft, annotation: &str, phase: &str) -> Option<()> {
    let hook = draft.pick(draft.workloads(Role::Hook))?;
    hook.remove("/metadata/annotations", ARGO_HOOK);
    hook.remove("/metadata/annotations", HELM_HOOK);
    hook.annotate(annotation, phase);
    Some(())
}

fn move_need_to_last_wave(draft: &mut Draft) -> Option<()> {
    let last = draft.objects.iter().filter_map(|object| object.annotation(WAVE).parse::<i32>().ok()).fold(0, i32::max);
    let mut needs = draft.vital_needs(&[SETTINGS, &[ACCOUNT]].concat());
    // Argo CD may call such a workload Healthy with no pod ready, and then the later wave does arrive.
    needs.retain(|need| draft.objects[need.workload].text("/spec/updateStrategy/type") != "OnDelete");
    draft.pick(needs.iter().map(|need| need.target).collect()).map(|object| object.annotate(WAVE, &(last + 1).to_string()))
}
