//! Holds one workload back, so that a chart which wins a race by luck loses it every time.
//!
//! The nodes are cordoned, and each pod is let through by giving it a toleration: at once, or for
//! the chosen workload after the delay. No manifest changes, so nothing drifts.

use serde_json::{Value, json};

use crate::cluster::Api;
use crate::digest;
use crate::error::Result;
use crate::judge::World;
use crate::model::{ADMISSION, Json, Key, Object, workload};

const CORDON: &str = "node.kubernetes.io/unschedulable";

/// A seed's low half picks the workload, so that it replays without a plain run first.
fn fingerprint(workload: &Key) -> u32 {
    u32::from_str_radix(&digest::sha256(workload.id())[..4], 16).unwrap_or_default()
}

/// A seed for each workload of a finished run: webhook servers first, then operators, then the rest.
pub fn seeds(world: &World) -> Vec<(u32, Key)> {
    let webhooks =
        world.objects.iter().filter(|(key, _)| key.group == ADMISSION).flat_map(|(_, object)| object.list("/webhooks"));
    let services =
        webhooks.map(|webhook| Key { kind: "Service".into(), ..Key::referred_by(webhook.at("/clientConfig/service")) });
    let services: Vec<_> = services.filter_map(|key| world.objects.get(&key)).collect();
    // A DaemonSet's pods pass a cordon, and a Job has no readiness.
    let mut workloads: Vec<_> = world
        .manifests()
        .map(|(_, object)| object)
        .filter(|object| matches!(object.kind(), "Deployment" | "StatefulSet"))
        .collect();
    let has_own_account = |object: &Object| workload::account(object).is_some_and(|account| account.name != "default");
    workloads.sort_by_key(|object| {
        (!services.iter().any(|service| workload::is_selected_by(object, service)), !has_own_account(object))
    });
    workloads
        .iter()
        .map(|object| (u32::from(u16::from_le_bytes(digest::random())) << 16 | fingerprint(&object.key()), object.key()))
        .collect()
}

pub struct Brake {
    seed: u32,
    /// When the chosen workload's first pod was seen in the running step.
    held_since: Option<(usize, u64)>,
}

impl Brake {
    pub fn new(seed: u32) -> Self {
        Self { seed, held_since: None }
    }

    /// In milliseconds: several wave delays, so that no later wave wins by waiting.
    fn delay(&self) -> u64 {
        8_000 + u64::from(self.seed >> 16) % 6_000
    }

    pub async fn engage(&self, api: &Api, world: &World) -> Result<()> {
        for node in world.objects.of_kind("", "Node") {
            api.patch(&node.key(), "", &json!({"spec": {"unschedulable": true}})).await?;
        }
        Ok(())
    }

    /// Why the run proves nothing, if the seed fits no workload.
    pub fn misfire(&self) -> Option<String> {
        self.held_since
            .is_none()
            .then(|| format!("--seed {} fits no workload of this scenario; get a new one from --perturb", self.seed))
    }

    /// Returns a note when the hold begins.
    pub async fn reconcile(&mut self, api: &Api, world: &World) -> Result<Option<String>> {
        let mut note = None;
        let is_barred = |pod: &&Object| {
            !pod.has("/spec/nodeName") && pod.list("/spec/tolerations").iter().all(|toleration| toleration["key"] != CORDON)
        };
        for pod in world.objects.of_kind("", "Pod").filter(is_barred) {
            let lineage = world.objects.lineage(pod);
            // Its ReplicaSet has not reached us yet, so we cannot tell whose it is.
            if lineage.iter().any(|owner| world.objects.get(owner).is_none()) {
                continue;
            }
            if let Some(chosen) = lineage.last().filter(|workload| fingerprint(workload) == self.seed & 0xffff) {
                if self.held_since.is_none_or(|(step, _)| step != world.step.index) {
                    self.held_since = Some((world.step.index, world.now));
                    note = Some(format!(
                        "{chosen} was held back for {:.1} s; replay this with --seed {}",
                        self.delay() as f64 / 1000.0,
                        self.seed
                    ));
                }
                if self.held_since.is_some_and(|(_, since)| world.now < since + self.delay()) {
                    continue;
                }
            }
            let pass = json!({"key": CORDON, "operator": "Exists", "effect": "NoSchedule"});
            let tolerations: Vec<&Value> = pod.list("/spec/tolerations").iter().chain([&pass]).collect();
            api.amend(pod, "", json!({"spec": {"tolerations": tolerations}})).await?;
        }
        Ok(note)
    }
}
