//! One scenario's time on its cluster: moves observations into the history.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::watch::{Observation, Watches};
use super::{Recorder, Status, children, operator::Operator, perturb::Brake};
use crate::argocd::{cache, cache::ManifestCache};
use crate::cluster::{Api, Cluster, ClusterSpec};
use crate::error::Result;
use crate::history::Entry;
use crate::judge::World;
use crate::model::{App, CRD, Fetch, Json, Key, Object, REFRESH};
use crate::wait;

/// The longest that the stand-ins' timers go unattended.
pub const TICK: Duration = Duration::from_millis(100);
/// In milliseconds.
const HEARTBEAT: u64 = 1_000;

pub struct Session<'a> {
    pub spec: &'a ClusterSpec<'a>,
    pub api: Api,
    pub cluster: &'a mut Cluster,
    pub recorder: &'a mut Recorder,
    pub status: Status<'a>,
    watches: Watches,
    fetches: UnboundedReceiver<Fetch>,
    cache: ManifestCache,
    /// What each Application's recorded render was read from.
    pub read_from: HashMap<Key, (Vec<cache::CacheKey>, Value)>,
    operator: Operator,
    pub brake: Option<Brake>,
    unlisted: usize,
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
        cluster: &'a mut Cluster,
        recorder: &'a mut Recorder,
        fetches: UnboundedReceiver<Fetch>,
        seed: Option<u32>,
        status: Status<'a>,
    ) -> Result<Self> {
        let (api, audit) = (cluster.api.clone(), cluster.audit_log()?);
        let ((watches, unlisted), cache) = tokio::try_join!(Watches::start(&api, audit), cluster.manifest_cache())?;
        recorder.record(Entry::Heartbeat { stalled: cpu_stall() });
        let mut session = Self {
            read_from: HashMap::new(),
            operator: Operator::default(),
            brake: seed.map(Brake::new),
            marker: String::new(),
            heartbeat: 0,
            spec,
            api,
            cluster,
            recorder,
            status,
            watches,
            fetches,
            cache,
            unlisted,
        };
        session.poll_until("the first list of objects", |session| session.unlisted == 0).await?;
        Ok(session)
    }

    pub fn world(&self) -> &World {
        self.recorder.judge.world()
    }

    /// Records what has happened, waiting a tick at most, and lets the stand-ins react.
    pub async fn poll(&mut self) -> Result<()> {
        let mut batch = Vec::new();
        let _ = tokio::time::timeout(TICK, self.watches.observations.recv_many(&mut batch, 1024)).await;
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
        if self.unlisted == 0 {
            let world = self.recorder.judge.world();
            self.cluster.reconcile(self.spec, &world.objects).await?;
            self.operator.reconcile(&self.api, self.spec.argocd, world).await?;
            children::stand_in(&self.api, world).await?;
            if let Some(brake) = &mut self.brake
                && let Some(note) = brake.reconcile(&self.api, world).await?
            {
                self.recorder.record(Entry::Note(note));
            }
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
        match observation {
            Observation::Changed(app) if app.key().is_application() => return self.take_application(app).await,
            Observation::Changed(object) => {
                if object.kind() == CRD {
                    self.watches.follow_definition(&object);
                }
                self.recorder.record(Entry::Object(object));
            }
            Observation::Deleted(key) => self.recorder.record(Entry::Deleted(key)),
            Observation::Request(request) => self.recorder.record(Entry::Request(request)),
            Observation::Listed => self.unlisted = self.unlisted.saturating_sub(1),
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
        let render = self.new_render(app).await?;
        self.recorder.redactor.learn(render.iter().flatten());
        self.recorder.record(Entry::Object(object));
        if let Some(objects) = render {
            if let Some(plain) = &mut self.recorder.plain_renders {
                plain.insert(key.clone(), objects.clone());
            }
            self.recorder.record(Entry::Render { app: key, objects });
        }
        Ok(())
    }

    async fn new_render(&mut self, app: App<'_>) -> Result<Option<Vec<Object>>> {
        if !app.is_compared() || app.revisions().is_empty() {
            return Ok(None);
        }
        let origin = (self.cache.entries(app).await?, json!([app.sources(), app.revisions()]));
        if origin.0.is_empty() || self.read_from.get(&app.0.key()) == Some(&origin) {
            return Ok(None);
        }
        let Some(objects) = self.cache.manifests(&origin.0).await? else { return Ok(None) };
        self.read_from.insert(app.0.key(), origin);
        Ok(Some(children::place(objects, app.destination_namespace(), &self.api)))
    }

    /// Starts holding a workload back, if this run is a perturbed one.
    pub async fn begin_perturbation(&self) -> Result<()> {
        match &self.brake {
            Some(brake) => brake.engage(&self.api, self.world()).await,
            None => Ok(()),
        }
    }

    /// Says so if the perturbation met no workload.
    pub fn end_perturbation(&mut self) {
        if let Some(reason) = self.brake.as_ref().and_then(Brake::misfire) {
            self.recorder.record(Entry::Undecided(reason));
        }
    }

    /// Records where pods have reached, up to this moment.
    pub async fn record_lookups(&mut self) -> Result<()> {
        if self.spec.scenario.mode.disconnected {
            let lookups: BTreeSet<_> = self.cluster.outside_lookups().await?.into_iter().collect();
            lookups.into_iter().for_each(|(host, address)| self.recorder.record(Entry::Lookup { host, address }));
            self.recorder.record(Entry::LookupsRead);
        }
        Ok(())
    }
}
