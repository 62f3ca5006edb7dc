//! One scenario's time on its clusters: moves observations into the history.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;

use super::site::{Held, Site};
use super::watch::Observation;
use super::{Recorder, Status, canary::is_canary, owner::Owner, refresh::REFRESH_SET, spokes::Fleet};
use crate::argocd::Installation;
use crate::cluster::{Cluster, ClusterSpec, Traffic};
use crate::error::{Error, Result};
use crate::history::Entry;
use crate::judge::World;
use crate::model::{ARGO, App, CRD, EXTENSIONS, Fetch, Json, Key, Object, REFRESH, Step, git_generators, location};
use crate::standins::{Clusters, Context, Needs};
use crate::wait;

/// The longest that the stand-ins' timers go unattended.
pub const TICK: Duration = Duration::from_millis(100);
/// In milliseconds.
const HEARTBEAT: u64 = 1_000;

pub struct Session<'a> {
    pub spec: &'a ClusterSpec<'a>,
    /// The cluster that the session is at: the hub, except within [`Self::visit`].
    pub(super) site: Site<'a>,
    pub(super) others: Vec<Site<'a>>,
    pub(super) fleet: Fleet<'a>,
    pub recorder: &'a mut Recorder,
    pub status: Status<'a>,
    pub(super) owner: Owner,
    fetches: UnboundedReceiver<Fetch>,
    /// What has been recorded as unobserved, so that each is said once.
    unobserved: HashSet<String>,
    /// The lookups on record.
    traffic: Traffic,
    /// The last `upgrade` step in which lookups were read.
    upgrade: Option<usize>,
    /// Whether the last poll brought anything.
    is_busy: bool,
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
        on_spokes: &'a Installation,
        cluster: &'a mut (dyn Cluster + 'static),
        recorder: &'a mut Recorder,
        fetches: UnboundedReceiver<Fetch>,
        seed: Option<u32>,
        status: Status<'a>,
    ) -> Result<Self> {
        let clusters = Clusters::new(spec, cluster.proxy_url().into());
        let site =
            Site::open("", spec.clone(), Held::Hub(cluster), Needs { seed, clusters: Some(clusters.clone()) }, None).await?;
        recorder.record(Entry::Heartbeat { stalled: cpu_stall() });
        recorder.record(Entry::Features(spec.argocd.features.clone()));
        let mut session = Self {
            owner: Owner::default(),
            others: Vec::new(),
            fleet: Fleet { clusters, argocd: on_spokes, stock: BTreeSet::new(), prerequisites: Vec::new() },
            unobserved: HashSet::new(),
            traffic: Traffic::default(),
            upgrade: None,
            is_busy: false,
            heartbeat: 0,
            spec,
            site,
            recorder,
            status,
            fetches,
        };
        session.record_first_list().await?;
        session.fleet.stock = session.world().objects.of_kind(EXTENSIONS, CRD).map(Object::key).collect();
        Ok(session)
    }

    /// The stand-ins must not act on half a picture. A new cluster has no Application yet.
    pub(super) async fn record_first_list(&mut self) -> Result<()> {
        wait::within("the first list of objects", async {
            while !self.site.watches.have_caught_up()
                && let Some(observation) = self.site.watches.observations.recv().await
            {
                self.site.watches.note(&observation);
                self.take_plain(observation)?;
            }
            tracing::debug!("every kind is listed");
            self.recorder.check()
        })
        .await
    }

    pub fn world(&self) -> &World {
        self.recorder.judge.world_of(&self.site.name)
    }

    /// A request that fails because a part of a spoke has died is that part's fault.
    pub async fn blame_dead_spoke(&mut self, outcome: Result<()>) -> Result<()> {
        let spokes = self.others.iter_mut().chain([&mut self.site]).filter(|site| !site.name.is_empty());
        for site in spokes.filter(|_| matches!(outcome, Err(Error::Connection { .. } | Error::Refused { .. }))) {
            if let Some(death) = site.cluster.dead_part().await {
                return Err(Error::Stopped { what: format!("the cluster {}", site.name), detail: death.to_string() });
            }
        }
        outcome
    }

    /// Records what has happened, waiting a tick at most, and lets the stand-ins react.
    pub async fn poll(&mut self) -> Result<()> {
        // The end of a burst is when a step is likeliest to be done, so the caller gets to look sooner.
        let patience = if std::mem::take(&mut self.is_busy) { TICK / 2 } else { TICK };
        let here = self.site.name.clone();
        for name in self.cluster_names() {
            self.visit(&name);
            self.record_observations(if name.is_empty() && !self.is_busy { patience } else { Duration::ZERO }).await?;
            self.react().await?;
        }
        self.visit(&here);
        Ok(())
    }

    async fn react(&mut self) -> Result<()> {
        let Site { name, spec, cluster, api, argo, stand_ins, .. } = &mut self.site;
        cluster.supervise(spec, &self.recorder.judge.world_of(name).objects).await?;
        let spokes = &self.others.iter().map(|other| (other.name.clone(), other.api.clone())).collect();
        for stand_in in stand_ins {
            let context = Context { spec, cluster: &**cluster, api, argo, spokes, world: self.recorder.judge.world_of(name) };
            for entry in stand_in.reconcile(context).await? {
                let is_known = |part, object| {
                    is_canary(object)
                        || self.recorder.judge.world_of(name).stood_in.get(part).is_some_and(|known| known.contains(object))
                };
                if !matches!(&entry, Entry::StoodIn { part, object } if is_known(part, object)) {
                    self.recorder.record(entry);
                }
            }
        }
        let obstructions = std::mem::take(&mut *api.obstructions());
        for (object, words) in obstructions {
            if !self.world().obstructed.contains_key(&object) {
                let words = self.recorder.redactor.text(&words);
                self.recorder.record(Entry::Obstructed { object, words });
            }
        }
        Ok(())
    }

    async fn record_observations(&mut self, patience: Duration) -> Result<()> {
        let mut batch = Vec::new();
        let _ = tokio::time::timeout(patience, self.site.watches.observations.recv_many(&mut batch, 1024)).await;
        self.is_busy |= !batch.is_empty();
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

    /// Patches an Application, and waits until the history has caught up. Its parent may have pruned it meanwhile.
    pub(super) async fn amend_application(&mut self, key: &Key, patch: &serde_json::Value) -> Result<()> {
        let written = match self.site.api.try_patch(key, "", patch).await? {
            Err(refusal) if refusal.code == 404 => return Ok(()),
            written => written.map_err(|refusal| Error::action(format!("patch {key}"), refusal.message))?,
        };
        self.poll_until(&key.to_string(), |session| {
            session.world().objects.get(key).is_none_or(|seen| seen.version() >= written.version())
        })
        .await
    }

    async fn take(&mut self, observation: Observation) -> Result<()> {
        self.site.watches.note(&observation);
        match observation {
            Observation::Changed(app) if app.key().is_application() && !is_canary(&app.key()) => self.take_application(app).await,
            Observation::Changed(set) if set.key().is(ARGO, "ApplicationSet") && !is_canary(&set.key()) => {
                self.serve_revisions(&set.key(), git_generators(&set), (REFRESH_SET, "true")).await?;
                self.answer_set(&set).await?;
                self.take_plain(Observation::Changed(set))
            }
            other => self.take_plain(other),
        }
    }

    fn take_plain(&mut self, observation: Observation) -> Result<()> {
        match observation {
            Observation::Changed(object) if is_canary(&object.key()) => drop(self.site.canaries.seen.insert(object)),
            Observation::Deleted { key, .. } if is_canary(&key) => drop(self.site.canaries.seen.remove(&key)),
            Observation::Request(request) if is_canary(&request.object) => {}
            Observation::Changed(object) => self.recorder.record(Entry::Object(object)),
            Observation::Deleted { key, last, .. } => {
                last.into_iter().for_each(|object| self.recorder.record(Entry::Object(object)));
                self.site.renders.forget(&key);
                self.recorder.record(Entry::Deleted(key));
            }
            Observation::Request(request) => self.recorder.record(Entry::Request(request)),
            Observation::Unobserved { kind, reason } => self.record_unobserved(kind, &reason),
            Observation::Unrecorded { .. } | Observation::CaughtUp { .. } => {}
            Observation::Marker(marker) => self.site.marker = marker,
            Observation::Lost(error) => {
                self.recorder.record(Entry::Gap(error.to_string()));
                return Err(error);
            }
        }
        Ok(())
    }

    /// Records what each revision of a served repository stands for. If a ref had to be made for one, the reader gets
    /// the annotation `refresh`, because the repo-server may have listed the refs a moment too early.
    async fn serve_revisions(&mut self, reader: &Key, named: Vec<(&str, &str)>, refresh: (&str, &str)) -> Result<()> {
        let mut has_new_ref = false;
        // An alias answers for an OCI registry too, whose tags are not those of Git.
        for (url, name) in named.into_iter().filter(|(url, _)| !url.starts_with("oci://")) {
            let is_known = self.world().revisions.contains_key(&(location(url), name.into()));
            if let Some(remote) = self.spec.sources.remote(url).filter(|_| !is_known) {
                let resolution = remote.answer_to(name).await?;
                has_new_ref |= resolution.is_new;
                self.recorder.record(Entry::Revision { location: location(url), name: name.into(), meaning: resolution.meaning });
            }
        }
        if has_new_ref {
            let _ = self.site.api.try_patch(reader, "", &json!({"metadata": {"annotations": {refresh.0: refresh.1}}})).await?;
        }
        Ok(())
    }

    async fn take_application(&mut self, object: Object) -> Result<()> {
        let object = self.site.renders.cache.with_health(object).await?;
        let (key, sources) = (object.key(), App(&object).written_sources().iter().filter(|source| !source.has("/chart")));
        let named = sources.map(|source| (source.text("/repoURL"), source.text("/targetRevision"))).collect();
        self.serve_revisions(&key, named, (REFRESH, "hard")).await?;
        self.place_application(&object).await?;
        // The render is read first, because it tells which words of the status are secret.
        let destination = self.destination_of(&key);
        let render = self.site.renders.read(&object, &destination).await?;
        self.recorder.redactor.learn(render.iter().flatten());
        self.recorder.record(Entry::Object(object));
        if let Some(objects) = render {
            self.record_render(key, objects);
        }
        Ok(())
    }

    pub(super) fn record_render(&mut self, app: Key, objects: Vec<Object>) {
        if self.site.name.is_empty() && !self.world().is_away(&app) {
            self.fleet.clusters.foresee(&objects);
        }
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
        let Site { cluster, api, argo, .. } = &self.site;
        let context =
            Context { spec: self.spec, cluster: &**cluster, api, argo, spokes: &Default::default(), world: self.world() };
        futures::future::try_join_all(self.site.stand_ins.iter().map(|stand_in| stand_in.begin(context))).await.map(drop)
    }

    /// Says so if the perturbation met no workload.
    pub fn end_perturbation(&mut self) {
        for reason in self.site.stand_ins.iter().filter_map(|stand_in| stand_in.misfire()) {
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
        let traffic = self.site.cluster.traffic().await?;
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
