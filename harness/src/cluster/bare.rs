//! Supplies what every real cluster has and a bare one lacks: volumes, addresses, and status for stubs.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Api, stubs::STUBS};
use crate::error::Result;
use crate::model::{Json, Object, Store};

pub const STORAGE_CLASS: &str = "standard";
pub const VOLUMES: &str = "/var/lib/syncproof/volumes";
/// Reserved for documentation, so it leads nowhere.
const ADDRESS: &str = "192.0.2.10";

pub fn storage_class() -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass",
        "metadata": {"name": STORAGE_CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": "syncproof.test/host-path", "volumeBindingMode": "WaitForFirstConsumer", "allowVolumeExpansion": true,
    })
}

/// A folder that a node must have, writable by any user.
pub struct Volume {
    pub node: String,
    pub path: String,
}

pub struct StandIns {
    stubs: bool,
    /// By UID.
    provisioned: HashSet<String>,
}

impl StandIns {
    pub fn new(stubs: bool) -> Self {
        Self { stubs, provisioned: HashSet::new() }
    }

    pub async fn reconcile(&mut self, api: &Api, store: &Store) -> Result<Vec<Volume>> {
        let balancers = store.of_kind("", "Service").filter(|service| service.text("/spec/type") == "LoadBalancer");
        for object in balancers
            .chain(store.of_kind("networking.k8s.io", "Ingress"))
            .filter(|object| !object.has("/status/loadBalancer/ingress"))
        {
            api.amend(object, "/status", json!({"status": {"loadBalancer": {"ingress": [{"ip": ADDRESS}]}}})).await?;
        }
        for stub in STUBS.iter().filter(|stub| self.stubs && !stub.status.is_null()) {
            for object in store.of_kind(stub.group(), &stub.kind).filter(|object| !object.has("/status")) {
                api.amend(object, "/status", json!({"status": stub.status})).await?;
            }
        }
        let mut volumes = Vec::new();
        for claim in
            store.of_kind("", "PersistentVolumeClaim").filter(|claim| claim.text("/spec/storageClassName") == STORAGE_CLASS)
        {
            let node = claim.annotation("volume.kubernetes.io/selected-node").filter(|_| !claim.has("/spec/volumeName"));
            if let Some(node) = node.filter(|_| self.provisioned.insert(claim.uid().into())) {
                let volume = Volume { node: node.into(), path: format!("{VOLUMES}/{}", claim.uid()) };
                api.apply(volume_for(claim, &volume)).await?;
                volumes.push(volume);
            }
        }
        Ok(volumes)
    }
}

fn volume_for(claim: &Object, volume: &Volume) -> Value {
    let on_node = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [volume.node]}]});
    json!({
        "apiVersion": "v1", "kind": "PersistentVolume",
        "metadata": {"name": format!("pvc-{}", claim.uid())},
        "spec": {
            "storageClassName": STORAGE_CLASS, "accessModes": claim.at("/spec/accessModes"), "volumeMode": claim.at("/spec/volumeMode"),
            "capacity": {"storage": claim.at("/spec/resources/requests/storage")},
            "claimRef": {"namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid()},
            // `Directory` makes the kubelet wait for the folder instead of creating one that only root can write.
            "hostPath": {"path": volume.path, "type": "Directory"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [on_node]}},
        },
    })
}
