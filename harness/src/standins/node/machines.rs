//! The Node objects, with the labels that a cloud's nodes have.

use serde_json::{Value, json};

use crate::cluster::{Api, place_of_node};
use crate::error::Result;
use crate::model::selector::HOSTNAME;

pub const DEFAULT_COUNT: usize = 3;

fn node(index: usize) -> Value {
    let name = if index == 0 { "simulated".into() } else { format!("simulated-{}", index + 1) };
    let mut labels = json!({
        HOSTNAME: name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "beta.kubernetes.io/os": "linux",
        "beta.kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "simulated",
        "node-role.kubernetes.io/control-plane": (index == 0).then_some(""),
    });
    json_patch::merge(&mut labels, &place_of_node(index));
    labels.as_object_mut().into_iter().for_each(|labels| labels.retain(|_, value| !value.is_null()));
    let room = json!({"cpu": "1000", "memory": "4Ti", "ephemeral-storage": "100Ti", "pods": "10000"});
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

pub async fn register(api: &Api, count: usize) -> Result<()> {
    let register = async |index| {
        let node = api.post("/api/v1/nodes", &node(index)).await?;
        api.patch(&node.key(), "", &json!({"spec": {"taints": null}})).await
    };
    futures::future::try_join_all((0..count).map(register)).await.map(drop)
}
