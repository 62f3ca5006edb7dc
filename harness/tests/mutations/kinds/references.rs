//! A name that leads nowhere, because it is misspelt or its object is gone.

use super::{Kind, on_install};
use crate::draft::Draft;
use crate::manifest::{Manifest, misspelt};
use crate::pods::{ACCOUNT, CLAIM, POD, Role, SETTINGS};

pub const KINDS: &[Kind] = &[
    // For these four: a serving pod cannot start without the object, and nothing has the new name.
    on_install("secret-misspelt", |draft| misspell_need(draft, "Secret")),
    on_install("config-map-misspelt", |draft| misspell_need(draft, "ConfigMap")),
    on_install("claim-misspelt", |draft| misspell_need(draft, CLAIM)),
    on_install("account-misspelt", |draft| misspell_need(draft, ACCOUNT)),
    // A serving pod needs this one key.
    on_install("key-misspelt", |draft| {
        let needs = draft.needs().into_iter().filter(|need| need.role == Role::Serving);
        draft.misspell(needs.filter_map(|need| Some((need.workload, need.key?))).collect())
    }),
    // An init container of a serving pod needs the object.
    on_install("init-reference-misspelt", |draft| {
        draft.misspell(draft.names_needed(|need| need.role == Role::Serving && need.of_init_container))
    }),
    // The CronJob is not suspended, and none of its pods can start without the object.
    on_install("cron-job-reference-misspelt", |draft| draft.misspell(draft.names_needed(|need| need.role == Role::Scheduled))),
    // The hook runs in a sync, and its pod cannot start without the object.
    on_install("hook-reference-misspelt", |draft| draft.misspell(draft.names_needed(|need| need.role == Role::Hook))),
    // The workload wants pods, and admission refuses a pod whose class does not exist.
    on_install("priority-class-misspelt", |draft| {
        draft.pick_serving().map(|workload| workload.entry(POD)["priorityClassName"] = misspelt("system-cluster-critical").into())
    }),
    // A serving pod mounts the claim, and no class of that name gives it a volume.
    on_install("storage-class-misspelt", |draft| {
        draft.pick(draft.vital(&[CLAIM])).map(|claim| claim.set("/spec/storageClassName", misspelt("standard")))
    }),
    // The object is namespaced, and Argo CD creates no namespace but the destination.
    on_install("namespace-misspelt", |draft| {
        let namespace = misspelt(&draft.namespace);
        let object = draft.pick(draft.plain(&["Secret", "ConfigMap", "Service", ACCOUNT, "Deployment", "StatefulSet"]));
        object.map(|object| object.set("/metadata/namespace", namespace))
    }),
    // The autoscaler had a target, and now scales nothing.
    on_install("autoscaler-misses-target", |draft| {
        let autoscalers = draft.plain(&["HorizontalPodAutoscaler"]);
        draft.pick(autoscalers).map(|autoscaler| autoscaler.misspell("/spec/scaleTargetRef/name"))
    }),
    // The Service selected the pods of a serving workload, and now selects none.
    on_install("service-selects-nothing", |draft| {
        let services = draft.plain_where(&["Service"], |service| {
            let Some(selector) = service.at("/spec/selector").as_object().filter(|labels| !labels.is_empty()) else {
                return false;
            };
            let is_selected = |labels: &serde_json::Value| selector.iter().all(|(name, value)| labels[name] == *value);
            !draft.serving_where(|workload| is_selected(workload.at("/spec/template/metadata/labels"))).is_empty()
        });
        let label = draft.pick(services)?.entry("/spec/selector").as_object_mut()?.values_mut().next();
        label.map(|value| value.misspell(""))
    }),
    // The path led to a Service of the chart, and now leads nowhere.
    on_install("ingress-backend-misspelt", |draft| {
        let backend = "/spec/rules/0/http/paths/0/backend/service/name";
        let ingresses =
            draft.plain_where(&["Ingress"], |ingress| draft.resolve(ingress, "Service", ingress.text(backend)).is_some());
        draft.pick(ingresses).map(|ingress| ingress.misspell(backend))
    }),
    // A serving pod cannot start without the object, and no workload could create it.
    on_install("needed-object-dropped", |draft| {
        draft.pick_index(draft.vital(&[SETTINGS, &[CLAIM, ACCOUNT]].concat())).map(|index| drop(draft.objects.remove(index)))
    }),
];

fn misspell_need(draft: &mut Draft, kind: &str) -> Option<()> {
    draft.misspell(draft.names_needed(|need| need.role == Role::Serving && need.kind == kind && !need.of_init_container))
}
