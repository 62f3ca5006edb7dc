//! A default StorageClass, whose claims get a folder on the node of their first pod.

use std::collections::HashSet;

use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::{Context, Reaction, Setting, StandIn};
use crate::cluster::VOLUMES;
use crate::error::Result;
use crate::history::Entry;
use crate::model::{Json, Key, Object, PROVISIONER, Part, selector::HOSTNAME, workload};

const STORAGE_CLASS: &str = "standard";

#[derive(Default)]
pub struct Provisioner {
    /// Claims, by UID.
    provisioned: HashSet<String>,
}

impl StandIn for Provisioner {
    fn install<'a>(&'a mut self, Setting { api, .. }: Setting<'a>) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(api.apply_all([storage_class()]))
    }

    fn reconcile<'a>(&'a mut self, Context { api, cluster, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            let is_ours = |claim: &&Object| {
                let class = workload::storage_class(claim);
                world.objects.get(&class).is_some_and(|class| class["provisioner"] == PROVISIONER)
            };
            let mut entries = Vec::new();
            for claim in world.objects.of_kind("", "PersistentVolumeClaim").filter(is_ours) {
                let node = claim.annotation("volume.kubernetes.io/selected-node").filter(|_| !claim.has("/spec/volumeName"));
                if let Some(node) = node.filter(|_| self.provisioned.insert(claim.uid().into())) {
                    let path = format!("{VOLUMES}/{}", claim.uid());
                    let host = world.objects.get(&Key::new("", "Node", "", node)).and_then(|node| node.label(HOSTNAME));
                    let mut volume = volume_for(claim, host.unwrap_or(node), &path);
                    // Where no container runs, no folder need be there, so every node can share one.
                    if !world.runs_containers() && claim.texts("/spec/accessModes").any(|mode| mode.ends_with("Many")) {
                        volume["spec"]["nodeAffinity"] = Value::Null;
                    }
                    api.apply(volume).await?;
                    cluster.make_folder(node, &path).await?;
                    entries.push(Entry::StoodIn { part: Part::Storage, object: claim.key() });
                }
            }
            Ok(entries)
        })
    }
}

fn storage_class() -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass",
        "metadata": {"name": STORAGE_CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": PROVISIONER, "volumeBindingMode": "WaitForFirstConsumer", "allowVolumeExpansion": true,
    })
}

fn volume_for(claim: &Object, node: &str, path: &str) -> Value {
    let on_node = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node]}]});
    json!({
        "apiVersion": "v1", "kind": "PersistentVolume",
        "metadata": {"name": format!("pvc-{}", claim.uid())},
        "spec": {
            "storageClassName": claim.at("/spec/storageClassName"), "accessModes": claim.at("/spec/accessModes"), "volumeMode": claim.at("/spec/volumeMode"),
            "capacity": {"storage": claim.at("/spec/resources/requests/storage")},
            "claimRef": {"namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid()},
            // `Directory` makes the kubelet wait for the folder instead of creating one that only root can write.
            "hostPath": {"path": path, "type": "Directory"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [on_node]}},
        },
    })
}
