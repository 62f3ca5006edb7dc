//! Nodes that run no container, but block where a kubelet blocks and say what a kubelet says.

mod machines;
mod programs;
mod refusals;
mod status;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::{Context, Reaction, Setting, StandIn, servers::Switchboard};
use crate::cluster::{Api, ClusterSpec};
use crate::error::Result;
use crate::model::{Json, Key, Object, Part, Store, network::Callback, workload, workload::Unmet};
use crate::scenario::Simulation;
use crate::{history::Entry, judge::World, judge::holding, judge::lack_of};
use refusals::Rejection;
use status::PodState;

/// No real container serves sooner than this. It decides whether a webhook is up for objects of its own wave.
const SERVER_START: Duration = Duration::from_secs(3);
/// How long a container that ends is taken to run, unless a suite says.
const RUN_TIME: Duration = Duration::from_millis(500);
const FIRST_REJECTION_PAUSE: Duration = Duration::from_millis(500);

struct Started {
    at: Instant,
    /// Whether the API server will call it.
    is_server: bool,
    /// Whether the declared work has been done, and if so whether it failed.
    failed: Option<bool>,
}

pub struct SimulatedNode {
    nodes: usize,
    switchboard: Switchboard,
    declared: Vec<Simulation>,
    /// What known programs have created, and the history does not say yet.
    made: Vec<Key>,
    /// Both maps are by UID.
    started: HashMap<String, Started>,
    addresses: HashMap<String, usize>,
    announced: HashSet<String>,
    /// By owner: how many of its pods have been rejected, and when the last was.
    rejected: HashMap<Key, (u32, Instant)>,
}

impl StandIn for SimulatedNode {
    fn install<'a>(&'a mut self, Setting { api, .. }: Setting<'a>) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(machines::register(api, self.nodes))
    }

    fn reconcile<'a>(&'a mut self, Context { api, world, .. }: Context<'a>) -> Reaction<'a> {
        Box::pin(async move {
            self.sync_pods(api, world).await?;
            Ok(self.made.drain(..).map(|object| Entry::StoodIn { part: Part::Program, object }).collect())
        })
    }
}

impl SimulatedNode {
    pub fn new(spec: &ClusterSpec<'_>, switchboard: Switchboard) -> Self {
        Self {
            switchboard,
            nodes: spec.scenario.options.cluster.nodes.map_or(machines::DEFAULT_COUNT, usize::from),
            made: Vec::new(),
            declared: merged(&spec.scenario.options.cluster.simulate),
            started: HashMap::new(),
            addresses: HashMap::new(),
            announced: HashSet::new(),
            rejected: HashMap::new(),
        }
    }

    async fn sync_pods(&mut self, api: &Api, world: &World) -> Result<()> {
        let has_node = |pod: &&Object| world.objects.get(&Key::new("", "Node", "", pod.text("/spec/nodeName"))).is_some();
        for pod in world.objects.of_kind("", "Pod").filter(has_node) {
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
            let state = if pod.is_terminating() { PodState::Ended { failed: true } } else { self.state(api, pod, world).await? };
            if !status::shows(pod, &state) {
                if state == (PodState::Running { ready: true }) {
                    self.switchboard.expect_ready(pod);
                }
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

    async fn state(&mut self, api: &Api, pod: &Object, world: &World) -> Result<PodState> {
        let store = &world.objects;
        if !self.started.contains_key(pod.uid())
            && let Some((state, event, message)) = Self::obstacle(pod, world)
        {
            self.announce(api, pod, event, &message).await?;
            return Ok(state);
        }
        if !self.started.contains_key(pod.uid()) && holding(world, pod).is_some() {
            return Ok(PodState::Waiting { reason: "PodInitializing", message: String::new() });
        }
        let lineage = store.lineage(pod);
        let declared = self.declared.iter().find(|declared| lineage.iter().any(|key| key.matches(&declared.workload)));
        let started = self.started.entry(pod.uid().into()).or_insert_with(|| {
            let is_called = |callback: Callback| {
                let service = callback.service();
                let service = store.get(&service).or_else(|| Some(world.rendered(&service)?.1));
                service.is_some_and(|service| workload::is_selected_by(pod, service))
            };
            Started { at: Instant::now(), is_server: super::servers::callbacks(world).any(is_called), failed: None }
        });
        let ends = pod.text("/spec/restartPolicy") != "Always";
        let usual = if ends { RUN_TIME } else { SERVER_START * u32::from(started.is_server) };
        let takes = declared.and_then(|declared| declared.takes).map_or(usual, |span| span.0);
        if started.at.elapsed() < takes.max(probe_delay(pod)) {
            return Ok(PodState::Running { ready: false });
        }
        let failed = match (started.failed, declared) {
            (Some(failed), _) => failed,
            (None, Some(declared)) => {
                *started.failed.insert(!perform(api, pod, &declared.creates, store).await? || declared.fails)
            }
            (None, None) => {
                let mut created = programs::created_by(pod);
                // They leave a Secret that exists as it is.
                created.retain(|object| store.get(&Object::from(object.clone()).key()).is_none());
                self.made.extend(created.iter().map(|object| Object::from(object.clone()).key()));
                *started.failed.insert(!perform(api, pod, &created, store).await?)
            }
        };
        Ok(match (ends, failed) {
            (true, failed) => PodState::Ended { failed },
            (false, true) => PodState::Waiting { reason: "CrashLoopBackOff", message: "the simulated container failed".into() },
            (false, false) => PodState::Running { ready: true },
        })
    }

    /// What holds the pod, in the kubelet's order: volumes, then images, then the environment, then the user.
    fn obstacle(pod: &Object, world: &World) -> Option<(PodState, &'static str, String)> {
        let waiting = |reason, message: String| (PodState::Waiting { reason, message: message.clone() }, "Failed", message);
        let unmet = workload::unmet(pod, &world.objects);
        if let Some(Unmet { need, volume: Some(volume) }) = unmet.first() {
            let message = format!("MountVolume.SetUp failed for volume \"{volume}\" : {}", complaint(need));
            return Some((PodState::Waiting { reason: "ContainerCreating", message: String::new() }, "FailedMount", message));
        }
        let image_fault = workload::images(pod).find_map(|image| match workload::canonical_image(image) {
            None => Some(waiting("InvalidImageName", format!("couldn't parse image name \"{image}\""))),
            _ if world.header.disconnected && lack_of(world, image).is_some() => {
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
                "type": "Warning", "reason": reason, "message": message, "source": {"component": "kubelet", "host": pod.at("/spec/nodeName")},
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
    Duration::from_secs(workload::containers(pod).map(workload::readiness_delay).max().unwrap_or(0).unsigned_abs())
}

/// Creates the declared objects, or fills in their keys, as the pod's own account, so that the real authorizer decides.
async fn perform(api: &Api, pod: &Object, objects: &[Value], store: &Store) -> Result<bool> {
    let Some(account) = workload::account(pod).filter(|_| !objects.is_empty()) else { return Ok(true) };
    let api = api.as_account(&account).await?;
    for object in objects {
        let mut object = object.clone();
        if !object.has("/metadata/namespace") {
            object["metadata"]["namespace"] = pod.namespace().into();
        }
        let object = Object::from(object);
        let entries = || object.entries("/data").chain(object.entries("/stringData")).map(|(name, _)| name);
        let is_refused = match store.get(&object.key()).filter(|live| entries().any(|name| live["data"][name].is_null())) {
            Some(_) => api.try_patch(&object.key(), "", &object).await?.is_err(),
            None => api.try_create(&object).await?.is_err(),
        };
        if is_refused {
            return Ok(false);
        }
    }
    Ok(true)
}
