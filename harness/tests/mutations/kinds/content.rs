//! An object that cannot be live as it is rendered.

use serde_json::json;

use super::{Kind, on_install};
use crate::chart::RANDOM;
use crate::draft::Draft;
use crate::manifest::{Manifest, misspelt};
use crate::pods::MAIN_CONTAINER;

pub const KINDS: &[Kind] = &[
    // The ConfigMap has data. The two copies disagree on a key, so only one can be live.
    on_install("config-map-rendered-twice", |draft| {
        let mut copy = draft.pick(draft.plain_where(&["ConfigMap"], |object| object["data"].is_object()))?.clone();
        *copy["data"].as_object_mut()?.values_mut().next()? = "another value".into();
        draft.objects.push(copy);
        Some(())
    }),
    // The workload serves, and each render restarts its pods.
    on_install("pod-annotation-random", |draft| {
        draft.pick_serving().map(|it| it.set("/spec/template/metadata/annotations/roll", RANDOM))
    }),
    // The object is no hook, so each render prunes it and makes another.
    on_install("name-random", |draft| {
        let object = draft.pick(draft.plain(&["Deployment", "DaemonSet", "Service"]));
        object.map(|object| object.set("/metadata/name", format!("{}-{RANDOM}", object.name())))
    }),
    // The field says how the container runs, and the server knows none of the new name.
    on_install("field-misspelt", misspell_container_field),
    // No supported Kubernetes serves this version of the group.
    on_install("api-version-removed", |draft| draft.pick_serving().map(|workload| workload.set("/apiVersion", "apps/v1beta2"))),
    // The new Service has no selector, so it leads nowhere without its Endpoints, which Argo CD excludes.
    on_install("excluded-kind-added", |draft| {
        let (metadata, ports) = (json!({"name": "outside-database"}), json!([{"port": 5432}]));
        let subsets = json!([{"addresses": [{"ip": "192.0.2.20"}], "ports": ports}]);
        draft.objects.push(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": ports}}));
        draft.objects.push(json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata, "subsets": subsets}));
        draft.pick_index(vec![draft.objects.len() - 1]).map(drop)
    }),
];

fn misspell_container_field(draft: &mut Draft) -> Option<()> {
    let mut sites = Vec::new();
    for field in ["command", "args", "env", "volumeMounts"] {
        let workloads = draft.serving_where(|workload| !workload.list(&format!("{MAIN_CONTAINER}/{field}")).is_empty());
        sites.extend(workloads.into_iter().map(|index| (index, field)));
    }
    let (index, field) = draft.pick_site(sites)?;
    let value = draft.objects[index].remove(MAIN_CONTAINER, field)?;
    draft.objects[index].entry(MAIN_CONTAINER)[misspelt(field)] = value;
    Some(())
}
