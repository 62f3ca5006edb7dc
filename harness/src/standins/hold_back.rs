//! Holds one workload back, so that a chart which wins a race by luck loses it every time.
//!
//! The nodes are cordoned, and each pod is let through by giving it a toleration: at once, or for
//! the chosen workload after the delay. No manifest changes, so nothing drifts.

use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::{Context, Reaction, StandIn};
use crate::digest;
use crate::error::Result;
use crate::history::Entry;
use crate::model::{Json, Key, Object};

const CORDON: &str = "node.kubernetes.io/unschedulable";

/// A seed's low half picks the workload, so that it replays without a plain run first.
fn fingerprint(workload: &Key) -> u32 {
    u32::from_str_radix(&digest::sha256(workload.id())[..4], 16).unwrap_or_default()
}

/// A new seed that holds this workload back.
pub fn seed_for(workload: &Key) -> u32 {
    u32::from(u16::from_le_bytes(digest::random())) << 16 | fingerprint(workload)
}

pub struct HoldBack {
    seed: u32,
    /// When the chosen workload's first pod was seen in the running step.
    held_since: Option<(usize, u64)>,
}

impl HoldBack {
    pub fn new(seed: u32) -> Self {
        Self { seed, held_since: None }
    }

    /// In milliseconds: several wave delays, so that no later wave wins by waiting.
    fn delay(&self) -> u64 {
        8_000 + u64::from(self.seed >> 16) % 6_000
    }
}

impl StandIn for HoldBack {
    fn begin<'a>(&'a self, Context { api, world, .. }: Context<'a>) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move {
            for node in world.objects.of_kind("", "Node") {
                api.patch(&node.key(), "", &json!({"spec": {"unschedulable": true}})).await?;
            }
            Ok(())
        })
    }

    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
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
            Ok(note.map(Entry::Note).into_iter().collect())
        })
    }

    fn misfire(&self) -> Option<String> {
        self.held_since
            .is_none()
            .then(|| format!("--seed {} fits no workload of this scenario; get a new one from --perturb", self.seed))
    }
}
