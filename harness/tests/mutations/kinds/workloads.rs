//! A workload whose pods are refused, never start, never become ready, or are fought over.

use serde_json::json;

use super::{Kind, on_install};
use crate::manifest::{Manifest, WAVE};
use crate::pods::{MAIN_CONTAINER, POD, Role};

pub const KINDS: &[Kind] = &[
    // The server refuses a workload whose selector misses its own pods.
    on_install("selector-mismatch", |draft| {
        let label = draft.pick_serving()?.entry("/spec/selector/matchLabels").as_object_mut()?.values_mut().next();
        label.map(|value| value.misspell(""))
    }),
    // The workload wants pods, and a kubelet starts no container with both settings.
    on_install("non-root-as-user-0", |draft| {
        let context = json!({"runAsNonRoot": true, "runAsUser": 0});
        draft.pick_serving().map(|workload| workload.entry(MAIN_CONTAINER)["securityContext"] = context)
    }),
    // The readiness probe names its port, and the container has none of the new name.
    on_install("probe-port-misspelt", |draft| {
        let mut sites = Vec::new();
        for port in ["httpGet", "tcpSocket"].map(|action| format!("{MAIN_CONTAINER}/readinessProbe/{action}/port")) {
            sites.extend(draft.serving_where(|it| it.at(&port).is_string()).into_iter().map(|index| (index, port.clone())));
        }
        draft.misspell(sites)
    }),
    // No node has that system. A DaemonSet is left out, because it may rightly have no pods.
    on_install("node-selector-misspelt", |draft| {
        let workload = draft.pick(draft.serving_where(|workload| workload.kind() != "DaemonSet"));
        workload.map(|workload| workload.entry(POD)["nodeSelector"] = json!({"kubernetes.io/os": "linus"}))
    }),
    // A workload wants pods in the namespace, and the quota comes a wave before it.
    on_install("quota-admits-no-pod", |draft| {
        let index = draft.pick_index(draft.workloads(Role::Serving))?;
        let namespace = draft.namespace_of(&draft.objects[index]);
        let metadata = json!({"name": "budget", "namespace": namespace, "annotations": {WAVE: "-1"}});
        draft
            .objects
            .push(json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": {"pods": "0"}}}));
        Some(())
    }),
    // The chart sets the replicas below the autoscaler's minimum, so each undoes the other.
    on_install("autoscaler-opposes-replicas", |draft| {
        let workload = draft.pick(draft.serving_where(|workload| workload.at("/spec/replicas").is_u64()))?;
        let least = workload.at("/spec/replicas").as_u64()? + 1;
        let target = json!({"apiVersion": "apps/v1", "kind": workload.kind(), "name": workload.name()});
        let spec = json!({"scaleTargetRef": target, "minReplicas": least, "maxReplicas": least + 1});
        let metadata = workload["metadata"].clone();
        draft
            .objects
            .push(json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec}));
        Some(())
    }),
];
