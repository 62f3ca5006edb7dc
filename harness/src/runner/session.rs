//! One scenario's time on its cluster: moves observations into the history.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;

use super::watch::{Observation, Watches};
use super::{Recorder, Status, canary::Canaries, canary::is_canary, renders::Renders};
use crate::cluster::{Api, Cluster, ClusterSpec, Traffic};
use crate::error::Result;
use crate::history::Entry;
use crate::judge::World;
use crate::model::{App, Fetch, Json, Key, Object, REFRESH, Step};
use crate::standins::{self, Context, StandIn};
use crate::wait;

/// The longest that the stand-ins' timers go unattended.
pub const TICK: Duration = Duration::from_millis(100);
/// In milliseconds.
const HEARTBEAT: u64 = 1_000;

pub struct Session<'a> {
    pub spec: &'a ClusterSpec<'a>,
    pub api: Api,
    pub cluster: &'a mut dyn Cluster,
    pub recorder: &'a mut Recorder,
    pub status: Status<'a>,
    pub(super) watches: Watches,
    pub(super) renders: Renders,
    pub(super) canaries: Canaries,
    fetches: UnboundedReceiver<Fetch>,
    stand_ins: Vec<Box<dyn StandIn>>,
    /// What has been recorded as unobserved, so that each is said once.
    unobserved: HashSet<String>,
    /// The lookups on record.
    traffic: Traffic,
    /// The last `upgrade` step in which lookups were read.
    upgrade: Option<usize>,
    /// Whether the last poll brought anything.
    is_busy: bool,
    /// The last of our markers that the audit log has shown.
    pub marker: String,
    heartbeat: u64,
}

/// Milliseconds, since boot, during which some process waited for a CPU.
fn cpu_stall() -> u64 {
    let pressure = std::fs::read_to_string("/proc/pressure/cpu").unwrap_or_default();
    pressure.lines().next().and_then(|line| line.rsplit_once("total=")?.1.parse::<u64>().ok()).unwrap_or(0) / 1000
}

impl<'a> Session<'a> {
    /// Returns once every object that exists has been recorded.
    pub async fn open(
        spec: &'a ClusterSpec<'a>,
        cluster: &'a mut dyn Cluster,
        recorder: &'a mut Recorder,
        fetches: UnboundedReceiver<Fetch>,
        seed: Option<u32>,
        status: Status<'a>,
    ) -> Result<Self> {
        let (api, audit, stand_ins) = (cluster.api().clone(), cluster.audit_log()?, standins::for_scenario(spec, cluster, seed)?);
        futures::future::try_join_all(stand_ins.iter().map(|stand_in| stand_in.install(&api))).await?;
        let (watches, cache) = tokio::try_join!(Watches::start(&api, audit), cluster.manifest_cache())?;
        recorder.record(Entry::Heartbeat { stalled: cpu_stall() });
        let mut session = Self {
            renders: Renders::new(cache),
            canaries: Canaries::default(),
            unobserved: HashSet::new(),
            traffic: Traffic::default(),
            upgrade: None,
            is_busy: false,
            marker: String::new(),
            heartbeat: 0,
            spec,
            api,
            cluster,
            recorder,
            status,
            watches,
            fetches,
            stand_ins,
        };
        // The stand-ins must not act on half a picture.
        wait::within("the first list of objects", async {
            while !session.watches.have_caught_up() {
                session.record_observations().await?;
            }
            Ok(())
        })
        .await?;
        tracing::debug!("every kind is listed");
        Ok(session)
    }

    pub fn world(&self) -> &World {
        self.recorder.judge.world()
    }

    /// Records what has happened, waiting a tick at most, and lets the stand-ins react.
    pub async fn poll(&mut self) -> Result<()> {
        self.record_observations().await?;
        self.cluster.supervise(self.spec, &self.recorder.judge.world().objects).await?;
        for stand_in in &mut self.stand_ins {
            let context = Context { spec: self.spec, cluster: self.cluster, api: &self.api, world: self.recorder.judge.world() };
            for entry in stand_in.reconcile(context).await? {
                let is_known = |part, object| {
                    is_canary(object)
                        || self.recorder.judge.world().stood_in.get(part).is_some_and(|known| known.contains(object))
                };
                if !matches!(&entry, Entry::StoodIn { part, object } if is_known(part, object)) {
                    self.recorder.record(entry);
                }
            }
        }
        let obstructions = std::mem::take(&mut *self.api.obstructions());
        for (object, words) in obstructions {
            if !self.world().obstructed.contains_key(&object) {
                let words = self.recorder.redactor.text(&words);
                self.recorder.record(Entry::Obstructed { object, words });
            }
        }
        Ok(())
    }

    async fn record_observations(&mut self) -> Result<()> {
        // The end of a burst is when a step is likeliest to be done, so the caller gets to look sooner.
        let (mut batch, patience) = (Vec::new(), if self.is_busy { TICK / 2 } else { TICK });
        let _ = tokio::time::timeout(patience, self.watches.observations.recv_many(&mut batch, 1024)).await;
        self.is_busy = !batch.is_empty();
        // Before the objects, because a refused fetch explains the error that follows it.
        while let Ok(fetch) = self.fetches.try_recv() {
            self.recorder.record(Entry::Fetch(fetch));
        }
        for observation in batch {
            self.take(observation).await?;
        }
        if self.recorder.now() >= self.heartbeat + HEARTBEAT {
            self.heartbeat = self.recorder.now();
            self.recorder.record(Entry::Heartbeat { stalled: cpu_stall() });
        }
        self.recorder.check()
    }

    pub async fn poll_until(&mut self, what: &str, reached: impl Fn(&Self) -> bool) -> Result<()> {
        wait::within(what, async {
            while !reached(self) {
                self.poll().await?;
            }
            Ok(())
        })
        .await
    }

    /// Waits until the history has caught up with a write of our own.
    pub async fn await_echo(&mut self, written: &Object) -> Result<()> {
        let key = written.key();
        self.poll_until(&key.to_string(), |session| {
            session.world().objects.get(&key).is_some_and(|seen| seen.version() >= written.version())
        })
        .await
    }

    async fn take(&mut self, observation: Observation) -> Result<()> {
        self.watches.note(&observation);
        match observation {
            Observation::Changed(object) if is_canary(&object.key()) => drop(self.canaries.seen.insert(object)),
            Observation::Deleted { key, .. } if is_canary(&key) => drop(self.canaries.seen.remove(&key)),
            Observation::Request(request) if is_canary(&request.object) => {}
            Observation::Changed(app) if app.key().is_application() => return self.take_application(app).await,
            Observation::Changed(object) => self.recorder.record(Entry::Object(object)),
            Observation::Deleted { key, last, .. } => {
                last.into_iter().for_each(|object| self.recorder.record(Entry::Object(object)));
                self.renders.forget(&key);
                self.recorder.record(Entry::Deleted(key));
            }
            Observation::Request(request) => self.recorder.record(Entry::Request(request)),
            Observation::Unobserved { kind, reason } => self.record_unobserved(kind, &reason),
            Observation::Unrecorded { .. } | Observation::CaughtUp { .. } => {}
            Observation::Marker(marker) => self.marker = marker,
            Observation::Lost(error) => {
                self.recorder.record(Entry::Gap(error.to_string()));
                return Err(error);
            }
        }
        Ok(())
    }

    async fn take_application(&mut self, object: Object) -> Result<()> {
        let (key, app) = (object.key(), App(&object));
        let mut has_new_ref = false;
        for source in app.sources() {
            has_new_ref |= self.spec.sources.answer_to(source.text("/repoURL"), source.text("/targetRevision")).await?;
        }
        if has_new_ref {
            // The repo-server may have listed the refs a moment too early.
            let _ = self.api.try_patch(&key, "", &json!({"metadata": {"annotations": {REFRESH: "hard"}}})).await?;
        }
        // The render is read first, because it tells which words of the status are secret.
        let render = self.renders.read(&object, &self.api).await?;
        self.recorder.redactor.learn(render.iter().flatten());
        self.recorder.record(Entry::Object(object));
        if let Some(objects) = render {
            self.record_render(key, objects);
        }
        Ok(())
    }

    pub(super) fn record_render(&mut self, app: Key, objects: Vec<Object>) {
        if let Some(plain) = &mut self.recorder.plain_renders {
            plain.insert(app.clone(), objects.clone());
        }
        self.recorder.record(Entry::Render { app, objects });
    }

    pub(super) fn record_unobserved(&mut self, what: String, reason: &str) {
        if self.unobserved.insert(what) {
            let reason = self.recorder.redactor.text(reason);
            self.recorder.record(Entry::Unobserved(reason));
        }
    }

    /// Starts holding a workload back, if this run is a perturbed one.
    pub async fn begin_perturbation(&self) -> Result<()> {
        let context = Context { spec: self.spec, cluster: self.cluster, api: &self.api, world: self.world() };
        futures::future::try_join_all(self.stand_ins.iter().map(|stand_in| stand_in.begin(context))).await.map(drop)
    }

    /// Says so if the perturbation met no workload.
    pub fn end_perturbation(&mut self) {
        for reason in self.stand_ins.iter().filter_map(|stand_in| stand_in.misfire()) {
            self.recorder.record(Entry::Undecided(reason));
        }
    }

    /// Records where pods have reached, up to this moment, and that is not on record yet.
    pub async fn record_lookups(&mut self) -> Result<()> {
        if !self.spec.scenario.mode.disconnected {
            return Ok(());
        }
        let world = self.recorder.judge.world();
        // What the version before did is only a note, but a pod that outlives the upgrade is the new version's too.
        if world.current_step() == Some(&Step::Upgrade) && self.upgrade.replace(world.step.index) != Some(world.step.index) {
            let staying = world.objects.of_kind("", "Pod").filter(|pod| !pod.is_terminating());
            let addresses: BTreeSet<_> = staying.map(|pod| pod.text("/status/podIP")).collect();
            self.traffic.outside.retain(|(_, address)| !addresses.contains(address.as_str()));
        }
        let traffic = self.cluster.traffic().await?;
        for (name, address) in traffic.resolved.difference(&self.traffic.resolved).cloned() {
            self.recorder.record(Entry::Resolved { name, address });
        }
        for (host, address) in traffic.outside.difference(&self.traffic.outside).cloned() {
            self.recorder.record(Entry::Lookup { host, address });
        }
        self.traffic = traffic;
        self.recorder.record(Entry::LookupsRead);
        Ok(())
    }
}
