//! A default StorageClass, whose claims get a folder on the node of their first pod.

use std::collections::HashSet;

use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::{Context, Reaction, StandIn};
use crate::cluster::{Api, VOLUMES};
use crate::error::Result;
use crate::model::{Json, Object};

const STORAGE_CLASS: &str = "standard";

#[derive(Default)]
pub struct Provisioner {
    /// Claims, by UID.
    provisioned: HashSet<String>,
}

impl StandIn for Provisioner {
    fn install<'a>(&'a self, api: &'a Api) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(api.apply_all([storage_class()]))
    }

    fn reconcile<'a>(&'a mut self, Context { api, cluster, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            let claims = world.objects.of_kind("", "PersistentVolumeClaim");
            for claim in claims.filter(|claim| claim.text("/spec/storageClassName") == STORAGE_CLASS) {
                let node = claim.annotation("volume.kubernetes.io/selected-node").filter(|_| !claim.has("/spec/volumeName"));
                if let Some(node) = node.filter(|_| self.provisioned.insert(claim.uid().into())) {
                    let path = format!("{VOLUMES}/{}", claim.uid());
                    api.apply(volume_for(claim, node, &path)).await?;
                    cluster.make_folder(node, &path).await?;
                }
            }
            Ok(None)
        })
    }
}

fn storage_class() -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass",
        "metadata": {"name": STORAGE_CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": "syncproof.test/host-path", "volumeBindingMode": "WaitForFirstConsumer", "allowVolumeExpansion": true,
    })
}

fn volume_for(claim: &Object, node: &str, path: &str) -> Value {
    let on_node = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]});
    json!({
        "apiVersion": "v1", "kind": "PersistentVolume",
        "metadata": {"name": format!("pvc-{}", claim.uid())},
        "spec": {
            "storageClassName": STORAGE_CLASS, "accessModes": claim.at("/spec/accessModes"), "volumeMode": claim.at("/spec/volumeMode"),
            "capacity": {"storage": claim.at("/spec/resources/requests/storage")},
            "claimRef": {"namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid()},
            // `Directory` makes the kubelet wait for the folder instead of creating one that only root can write.
            "hostPath": {"path": path, "type": "Directory"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [on_node]}},
        },
    })
}
