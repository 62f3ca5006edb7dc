//! The flags that would supply what a cluster lacks, ready to paste.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::command::shell_words;
use crate::judge::evidence::{World, rbac};
use crate::model::{CRD, EXTENSIONS, Key, PROVISIONER, selector::HOSTNAME, workload};

pub fn prerequisite(object: &Value) -> String {
    format!("--prerequisite {}", shell_words([object.to_string()]))
}

/// The instance's name decides where Argo CD is, unless the user has set the two apart.
pub fn moving_argocd(world: &World, namespace: &str) -> String {
    let home = &world.header.argocd_namespace;
    let follows_its_name =
        [format!(":{home}-argocd-"), ":argocd:argocd-".into()].iter().any(|mark| world.header.controller.contains(mark));
    format!("--argocd-{} {namespace}", if follows_its_name { "instance" } else { "namespace" })
}

/// A Secret or ConfigMap with a dummy value for each key that pods ask of it.
pub fn dummy(world: &World, key: &Key) -> Option<Value> {
    let field = match key.kind.as_str() {
        "Secret" => "stringData",
        "ConfigMap" => "data",
        _ => return None,
    };
    let mut dummy = json!({"apiVersion": "v1", "kind": key.kind, "metadata": {"name": key.name, "namespace": key.namespace}});
    let store = [dummy.clone().into()].into_iter().collect();
    let later = world.manifests().filter_map(|(_, manifest)| Some(crate::model::Workload::of(manifest)?.pod()));
    let pods = world.objects.in_namespace("", "Pod", &key.namespace).cloned().chain(later);
    let asked = pods.flat_map(|pod| workload::unmet(&pod, &store)).filter(|unmet| unmet.need.object == *key);
    dummy[field] = asked.filter_map(|unmet| Some((unmet.need.entry?, "x".into()))).collect::<Map<_, _>>().into();
    Some(dummy)
}

/// The flag that supplies a missing object, with a dummy where one will do.
pub fn supplying(world: &World, key: &Key) -> String {
    dummy(world, key).map_or("--prerequisite FILE".into(), |object| prerequisite(&object))
}

/// How a flag names the workload in the next run, where a hook's generated name is another.
pub fn pattern_for(world: &World, workload: &Key) -> String {
    let is_its_stem =
        |stem: &&Key| stem.kind == workload.kind && stem.name.ends_with('-') && workload.name.starts_with(&stem.name);
    world.renderer.keys().find(is_its_stem).map_or(workload.id(), |stem| format!("{}*", stem.id()))
}

pub fn storage_class(name: &str) -> String {
    prerequisite(&json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name},
        "provisioner": PROVISIONER, "volumeBindingMode": "WaitForFirstConsumer",
    }))
}

/// A definition that accepts any object of the kind, in each version that the subject uses.
pub fn definition(world: &World, kind: &Key) -> String {
    let users = world.manifests().map(|(_, manifest)| manifest).filter(|manifest| manifest.key().is(&kind.group, &kind.kind));
    let used: BTreeSet<_> = users.filter_map(|manifest| manifest["apiVersion"].as_str()?.rsplit('/').next()).collect();
    let (plural, schema) = (rbac::plural(world, kind), json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    let mut metadata = json!({"name": format!("{plural}.{}", kind.group)});
    if kind.group.ends_with(".k8s.io") {
        metadata["annotations"] = json!({"api-approved.kubernetes.io": "unapproved, a stand-in"});
    }
    let version =
        |(index, name)| json!({"name": name, "served": true, "storage": index == 0, "schema": {"openAPIV3Schema": schema}});
    let spec = json!({
        "group": kind.group, "names": {"kind": kind.kind, "plural": plural},
        "scope": if kind.kind.starts_with("Cluster") { "Cluster" } else { "Namespaced" },
        "versions": used.into_iter().enumerate().map(version).collect::<Vec<_>>(),
    });
    prerequisite(&json!({"apiVersion": format!("{EXTENSIONS}/v1"), "kind": CRD, "metadata": metadata, "spec": spec}))
}

/// Labels for every node, or for one if they give it a host name. `{node}` in a value stands for the node's name.
pub fn node_labels(world: &World, labels: &[(&str, &str)]) -> String {
    let labelled = |name: &str| {
        let labels: Map<_, _> =
            labels.iter().map(|(label, value)| ((*label).into(), value.replace("{node}", name).into())).collect();
        prerequisite(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}))
    };
    let count = if labels.iter().any(|(label, _)| *label == HOSTNAME) { 1 } else { usize::MAX };
    world.objects.of_kind("", "Node").take(count).map(|node| labelled(node.name())).collect::<Vec<_>>().join(" ")
}
