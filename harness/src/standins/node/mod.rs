//! A node that runs no container, but blocks where a kubelet blocks and says what a kubelet says.

mod refusals;
mod status;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use futures::future::LocalBoxFuture;
use serde_json::json;

use super::{Context, Reaction, StandIn};
use crate::cluster::{Api, ClusterSpec};
use crate::error::Result;
use crate::model::{Json, Key, Object, Store, workload, workload::Unmet};
use crate::scenario::Simulation;
use refusals::Rejection;
use status::PodState;

const NAME: &str = "simulated";
/// How long a container that ends is taken to run, unless a suite says.
const RUN_TIME: Duration = Duration::from_millis(500);
const FIRST_REJECTION_PAUSE: Duration = Duration::from_millis(500);

async fn register(api: &Api) -> Result<()> {
    let labels = json!({"kubernetes.io/hostname": NAME, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "node-role.kubernetes.io/control-plane": ""});
    let room = json!({"cpu": "1000", "memory": "4Ti", "ephemeral-storage": "100Ti", "pods": "10000"});
    let node = json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": NAME, "labels": labels},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    });
    let node = api.post("/api/v1/nodes", &node).await?;
    api.patch(&node.key(), "", &json!({"spec": {"taints": null}})).await.map(drop)
}

struct Started {
    at: Instant,
    /// Whether the declared work has been done, and if so whether it failed.
    failed: Option<bool>,
}

pub struct SimulatedNode {
    declared: Vec<Simulation>,
    /// `None` when every image is taken to exist.
    images: Option<Vec<String>>,
    /// Both maps are by UID.
    started: HashMap<String, Started>,
    addresses: HashMap<String, usize>,
    announced: HashSet<String>,
    /// By owner: how many of its pods have been rejected, and when the last was.
    rejected: HashMap<Key, (u32, Instant)>,
}

impl StandIn for SimulatedNode {
    fn install<'a>(&'a self, api: &'a Api) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(register(api))
    }

    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            self.sync_pods(api, &world.objects).await?;
            Ok(None)
        })
    }
}

impl SimulatedNode {
    pub fn new(spec: &ClusterSpec<'_>) -> Self {
        Self {
            declared: merged(&spec.scenario.options.cluster.simulate),
            images: spec.scenario.mode.disconnected.then(|| spec.available_images()),
            started: HashMap::new(),
            addresses: HashMap::new(),
            announced: HashSet::new(),
            rejected: HashMap::new(),
        }
    }

    async fn sync_pods(&mut self, api: &Api, store: &Store) -> Result<()> {
        for pod in store.of_kind("", "Pod").filter(|pod| pod.text("/spec/nodeName") == NAME) {
            if workload::is_finished(pod) {
                if pod.is_terminating() && pod.number("/metadata/deletionGracePeriodSeconds") != Some(0) {
                    api.delete(&pod.key(), json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}})).await?;
                }
                continue;
            }
            if let Some(rejection) = refusals::at_admission(pod).filter(|_| !pod.is_terminating()) {
                self.reject(api, pod, &rejection).await?;
                continue;
            }
            let state = if pod.is_terminating() { PodState::Ended { failed: true } } else { self.state(api, pod, store).await? };
            if !status::shows(pod, &state) {
                let next = self.addresses.len() + 2;
                let number = *self.addresses.entry(pod.uid().into()).or_insert(next);
                api.amend(pod, "/status", status::of(pod, &state, &format!("10.244.{}.{}", number / 250, number % 250 + 1)))
                    .await?;
            }
        }
        Ok(())
    }

    /// A ReplicaSet replaces a rejected pod at once and for ever. Each of an owner's pods waits twice as
    /// long as the one before, so that the history stays small.
    async fn reject(&mut self, api: &Api, pod: &Object, rejection: &Rejection) -> Result<()> {
        let owner = pod.owner().unwrap_or_else(|| pod.key());
        let count = match self.rejected.get(&owner) {
            Some((count, last)) if last.elapsed() < FIRST_REJECTION_PAUSE * 2u32.saturating_pow(*count - 1) => return Ok(()),
            earlier => earlier.map_or(0, |(count, _)| *count),
        };
        self.rejected.insert(owner, (count + 1, Instant::now()));
        self.announce(api, pod, rejection.reason, &rejection.message).await?;
        api.amend(pod, "/status", status::rejected(rejection)).await
    }

    async fn state(&mut self, api: &Api, pod: &Object, store: &Store) -> Result<PodState> {
        if !self.started.contains_key(pod.uid())
            && let Some((state, event, message)) = self.obstacle(pod, store)
        {
            self.announce(api, pod, event, &message).await?;
            return Ok(state);
        }
        let lineage = store.lineage(pod);
        let declared = self.declared.iter().find(|declared| lineage.iter().any(|key| key.matches(&declared.workload)));
        let started = self.started.entry(pod.uid().into()).or_insert_with(|| Started { at: Instant::now(), failed: None });
        let ends = pod.text("/spec/restartPolicy") != "Always";
        let takes =
            declared.and_then(|declared| declared.takes).map_or(if ends { RUN_TIME } else { Duration::ZERO }, |span| span.0);
        if started.at.elapsed() < takes.max(probe_delay(pod)) {
            return Ok(PodState::Running { ready: false });
        }
        let failed = match (started.failed, declared) {
            (Some(failed), _) => failed,
            (None, Some(declared)) => *started.failed.insert(!perform(api, pod, declared).await? || declared.fails),
            (None, None) => false,
        };
        Ok(match (ends, failed) {
            (true, failed) => PodState::Ended { failed },
            (false, true) => PodState::Waiting { reason: "CrashLoopBackOff", message: "the simulated container failed".into() },
            (false, false) => PodState::Running { ready: true },
        })
    }

    /// What holds the pod, in the kubelet's order: volumes, then images, then the environment, then the user.
    fn obstacle(&self, pod: &Object, store: &Store) -> Option<(PodState, &'static str, String)> {
        let waiting = |reason, message: String| (PodState::Waiting { reason, message: message.clone() }, "Failed", message);
        let unmet = workload::unmet(pod, store);
        if let Some(Unmet { need, volume: Some(volume) }) = unmet.first() {
            let message = format!("MountVolume.SetUp failed for volume \"{volume}\" : {}", complaint(need));
            return Some((PodState::Waiting { reason: "ContainerCreating", message: String::new() }, "FailedMount", message));
        }
        let image_fault = workload::images(pod).find_map(|image| match &self.images {
            _ if workload::canonical_image(image).is_none() => {
                Some(waiting("InvalidImageName", format!("couldn't parse image name \"{image}\"")))
            }
            Some(mirror) if !workload::is_mirrored(image, mirror) => {
                Some(waiting("ImagePullBackOff", format!("Failed to pull image \"{image}\"")))
            }
            _ => None,
        });
        image_fault.or_else(|| unmet.first().map(|unmet| waiting(status::CONFIG_ERROR, complaint(&unmet.need)))).or_else(|| {
            let message = workload::containers(pod).find_map(|container| refusals::of_container(pod, container))?;
            Some((PodState::ContainerRefused, "Failed", format!("Error: {message}")))
        })
    }

    async fn announce(&mut self, api: &Api, pod: &Object, reason: &str, message: &str) -> Result<()> {
        let name = format!("syncproof.{}", crate::digest::short(format!("{}{message}", pod.uid())));
        if self.announced.insert(name.clone()) {
            let event = json!({
                "apiVersion": "v1", "kind": "Event", "metadata": {"name": name, "namespace": pod.namespace()},
                "involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": pod.namespace(), "name": pod.name(), "uid": pod.uid()},
                "type": "Warning", "reason": reason, "message": message, "source": {"component": "kubelet", "host": NAME},
            });
            // A namespace that is being deleted takes no Events, and needs none.
            let _ = api.try_create(&event.into()).await?;
        }
        Ok(())
    }
}

/// One declaration per workload. Advice prints one for each missing object, and they add up.
fn merged(declarations: &[Simulation]) -> Vec<Simulation> {
    let mut merged: Vec<Simulation> = Vec::new();
    for next in declarations {
        match merged.iter_mut().find(|known| known.workload == next.workload) {
            Some(known) => {
                known.creates.extend(next.creates.iter().cloned());
                (known.takes, known.fails) = (known.takes.max(next.takes), known.fails || next.fails);
            }
            None => merged.push(next.clone()),
        }
    }
    merged
}

fn complaint(need: &workload::Need) -> String {
    let Key { kind, namespace, name, .. } = &need.object;
    match &need.entry {
        Some(entry) => format!("couldn't find key {entry} in {kind} {namespace}/{name}"),
        None => format!("{} \"{name}\" not found", kind.to_lowercase()),
    }
}

fn probe_delay(pod: &Object) -> Duration {
    let pointers = ["/readinessProbe/initialDelaySeconds", "/startupProbe/initialDelaySeconds"];
    let delays = workload::containers(pod).flat_map(|container| pointers.map(|pointer| container.number(pointer)));
    Duration::from_secs(delays.flatten().max().unwrap_or(0).unsigned_abs())
}

/// Creates the declared objects as the pod's own account, so that the real authorizer decides.
async fn perform(api: &Api, pod: &Object, declared: &Simulation) -> Result<bool> {
    let Some(account) = workload::account(pod).filter(|_| !declared.creates.is_empty()) else { return Ok(true) };
    let api = api.as_account(&account).await?;
    for object in &declared.creates {
        let mut object = object.clone();
        if !object.has("/metadata/namespace") {
            object["metadata"]["namespace"] = pod.namespace().into();
        }
        if api.try_create(&object.into()).await?.is_err() {
            return Ok(false);
        }
    }
    Ok(true)
}
