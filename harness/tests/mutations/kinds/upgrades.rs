//! A new version that would install well, but cannot be reached from the old one, or not without loss.

use serde_json::{Value, json};

use super::{Kind, on_upgrade};
use crate::draft::Draft;
use crate::manifest::{Manifest, misspelt};
use crate::pods::{CLAIM, MAIN_CONTAINER, Role};

pub const KINDS: &[Kind] = &[
    // The StatefulSet has a claim template, which the server lets nobody change.
    on_upgrade("claim-template-changed", |draft| {
        let workload = draft.pick(with_claim_templates(draft));
        workload.map(|workload| workload.set("/spec/volumeClaimTemplates/0/spec/resources/requests/storage", "777Mi"))
    }),
    // A serving pod keeps its data in the claim, and the old claim is pruned.
    on_upgrade("claim-renamed", |draft| {
        let index = draft.pick_index(draft.vital(&[CLAIM]))?;
        for need in draft.needs().iter().filter(|need| need.target == index) {
            draft.objects[need.workload].misspell(&need.name);
        }
        draft.objects[index].misspell("/metadata/name");
        Some(())
    }),
    // The claims are named after the template, so the new pods start on empty volumes. Replacing gets the change past the server.
    on_upgrade("claim-template-renamed", |draft| {
        let workload = draft.pick(with_claim_templates(draft))?;
        let name = workload.text("/spec/volumeClaimTemplates/0/metadata/name").to_owned();
        workload.misspell("/spec/volumeClaimTemplates/0/metadata/name");
        for container in
            ["containers", "initContainers"].map(|list| workload.items(&format!("/spec/template/spec/{list}"))).concat()
        {
            for mount in workload.items(&format!("{container}/volumeMounts")) {
                if workload.at(&mount)["name"] == *name {
                    workload.entry(&mount)["name"] = misspelt(&name).into();
                }
            }
        }
        force_replace(workload);
        Some(())
    }),
    // The old version tells Helm to keep the object, and Argo CD prunes it. Nothing needs it, so the loss is the only fault.
    on_upgrade("kept-object-pruned", |draft| {
        let metadata = json!({"name": "recovery-key", "annotations": {"helm.sh/resource-policy": "keep"}});
        draft
            .old
            .push(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"key": "irreplaceable"}}));
        draft.objects.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "recovery-notes"}}));
        draft.site = "Secret/recovery-key".into();
        Some(())
    }),
    // The chart still renders an object in the Namespace that is pruned.
    on_upgrade("namespace-pruned", |draft| {
        draft.pick_index(draft.namespaces_in_use()).map(|index| drop(draft.objects.remove(index)))
    }),
    // It holds a pod's data, and the sync deletes it to make it again. A definition would not do: Argo CD updates those in place.
    on_upgrade("claim-force-replaced", |draft| draft.pick(draft.vital(&[CLAIM])).map(force_replace)),
    // The hook runs in a sync, but a change to hooks alone starts none, so the new one never runs.
    on_upgrade("only-hook-changed", |draft| {
        // One that is only for installs is not meant to run again.
        let runs_on_upgrade = |index: &usize| {
            let words = draft.objects[*index]["metadata"]["annotations"]["helm.sh/hook"].as_str();
            words.is_none_or(|words| words.contains("upgrade"))
        };
        let hooks = draft.workloads(Role::Hook).into_iter().filter(runs_on_upgrade).collect();
        let hook = draft.pick(hooks);
        hook.map(|hook| hook.entry(MAIN_CONTAINER).push("/env", json!({"name": "SCHEMA", "value": "2"})))
    }),
];

fn with_claim_templates(draft: &Draft) -> Vec<usize> {
    draft.serving_where(|workload| !workload.list("/spec/volumeClaimTemplates").is_empty())
}

fn force_replace(object: &mut Value) {
    object.annotate("argocd.argoproj.io/sync-options", "Force=true,Replace=true");
}
