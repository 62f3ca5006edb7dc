//! The evidence of each cluster. Each is judged by itself, so equal names on two clusters never meet.
//!
//! An Application that the hub sends to a spoke is judged there, beside its objects. The hub keeps only its outward state,
//! which is what waves wait on.

use std::collections::BTreeMap;

use super::evidence::{Evidence, World, assertions::has_simulated_pods, convergence};
use crate::history::{Entry, EvidenceKind, Header, Record};
use crate::model::fleet::{Place, Spoke};
use crate::model::{ARGO, App, Key, Object, Store};

pub struct Sites {
    pub hub: Evidence,
    spokes: BTreeMap<String, Evidence>,
    /// What has been said of the whole run, for a spoke that joins later.
    context: Vec<Record>,
}

/// Without what it manages, which only its own cluster can account for.
fn hollow(app: &Object) -> Object {
    let mut app = app.clone().into_value();
    for pointer in ["/status/resources", "/status/operationState/syncResult/resources"] {
        app.pointer_mut(pointer).map(serde_json::Value::take);
    }
    app.into()
}

/// Whether the hub's object decides how its Argo CD treats the objects on every cluster.
fn is_setting(world: &World, key: &Key) -> bool {
    key.namespace == world.header.argocd_namespace
        && (key.is(ARGO, "AppProject") || key.kind == "ConfigMap" && key.name == "argocd-cm")
}

fn bears_on_spokes(hub: &World, key: &Key) -> bool {
    is_setting(hub, key) || key.is_application() && hub.is_stubbed(key)
}

impl Sites {
    pub fn new(header: Header) -> Self {
        Self { hub: Evidence::new(header), spokes: BTreeMap::new(), context: Vec::new() }
    }

    /// The hub goes by the empty name.
    pub fn get(&self, cluster: &str) -> &Evidence {
        self.spokes.get(cluster).unwrap_or(&self.hub)
    }

    /// The hub, and each spoke that the subject has reached.
    pub fn in_use(&self) -> impl Iterator<Item = &Evidence> {
        let is_reached = |spoke: &&Evidence| spoke.world.ever_live.iter().any(Key::is_application) || spoke.is_asserted_on();
        std::iter::once(&self.hub).chain(self.spokes.values().filter(is_reached))
    }

    pub fn observe(&mut self, record: &Record) {
        let retold = |entry: Entry| Record { seq: record.seq, at: record.at, entry };
        match &record.entry {
            Entry::On { cluster, entry } => self.spoke(cluster).observe(&retold((**entry).clone())),
            Entry::Joined(spoke) => self.join(spoke, record),
            Entry::Placed { app, place } => {
                if let Some(before) = self.destination(app).filter(|before| *place != Place::Spoke(before.clone())) {
                    self.spoke(&before).observe(&retold(Entry::Deleted(app.clone())));
                }
                self.tell_all(record);
            }
            Entry::Object(app) if let Some(spoke) = self.destination(&app.key()) => {
                self.spoke(&spoke).observe(record);
                self.pass_on_settlement(&app.key());
                self.hub.observe(&retold(Entry::Object(hollow(app))));
            }
            Entry::Render { app, .. } if let Some(spoke) = self.destination(app) => self.spoke(&spoke).observe(record),
            Entry::Deleted(app) if let Some(spoke) = self.destination(app) => {
                self.spoke(&spoke).observe(record);
                self.hub.observe(record);
            }
            entry if entry.is_of_one_cluster() => self.hub.observe(record),
            _ => self.tell_all(record),
        }
        self.share(record);
    }

    fn destination(&self, app: &Key) -> Option<String> {
        match self.hub.world.fleet.places.get(app)? {
            Place::Spoke(name) => Some(name.clone()),
            _ => None,
        }
    }

    fn spoke(&mut self, name: &str) -> &mut Evidence {
        self.spokes.entry(name.into()).or_insert_with(|| {
            let mut header = self.hub.world.header.clone();
            // Its pods are simulated, whatever the hub's are.
            header.evidence.retain(|kind| !matches!(kind, EvidenceKind::Containers | EvidenceKind::Lookups));
            let mut evidence = Evidence::new(header);
            evidence.world.cluster = name.into();
            evidence
        })
    }

    fn tell_all(&mut self, record: &Record) {
        self.spokes.values_mut().for_each(|site| site.observe(record));
        if !matches!(record.entry, Entry::Heartbeat { .. }) {
            self.hub.world.fleet.places.keys().cloned().collect::<Vec<_>>().iter().for_each(|app| self.pass_on_settlement(app));
        }
        self.hub.observe(record);
        match record.entry {
            Entry::Heartbeat { .. } | Entry::Refreshed | Entry::StepEnded => {}
            _ => self.context.push(record.clone()),
        }
    }

    fn pass_on_settlement(&mut self, app: &Key) {
        let world = self.destination(app).and_then(|name| self.spokes.get(&name)).map(|spoke| &spoke.world);
        match world.is_some_and(|world| world.objects.get(app).is_some_and(|live| convergence::is_settled(world, App(live)))) {
            true => self.hub.world.fleet.settled_away.insert(app.clone()),
            false => self.hub.world.fleet.settled_away.remove(app),
        };
    }

    /// What the spoke holds at this moment is its own, and not the subject's.
    fn join(&mut self, spoke: &Spoke, record: &Record) {
        self.hub.observe(record);
        let (past, started, servers) = (self.context.clone(), self.hub.world.step.started, self.hub.world.servers.clone());
        let site = self.spoke(&spoke.name);
        past.iter().chain([record]).for_each(|record| site.observe(record));
        // The step began, and the machine was measured, before the spoke was there. Only a canary must be its own.
        (site.world.step.started, site.world.servers) = (started, servers);
        site.world.servers.canary = None;
    }

    /// One controller works for all, so a cluster is silent only when all are.
    fn share(&mut self, record: &Record) {
        if self.spokes.is_empty() {
            return;
        }
        let changed = self.spokes.values().map(|spoke| spoke.world.changed).fold(self.hub.world.changed, u64::max);
        let is_named_on_a_spoke = self.spokes.values().any(Evidence::is_asserted_on);
        for site in std::iter::once(&mut self.hub).chain(self.spokes.values_mut()) {
            (site.world.now, site.world.changed) = (site.world.now.max(record.at), changed);
            site.is_beside_assertion = !site.is_asserted_on() && (site.world.is_spoke() || is_named_on_a_spoke);
        }
        let entry = match &record.entry {
            Entry::On { entry, .. } => entry,
            entry => entry,
        };
        match entry {
            Entry::Render { objects, .. } => {
                self.hub.world.fleet.rendered.extend(objects.iter().map(|object| (object.key(), object.clone())));
            }
            Entry::Object(object) if bears_on_spokes(&self.hub.world, &object.key()) => self.tell_of_the_hub(),
            Entry::Deleted(key) if bears_on_spokes(&self.hub.world, key) => self.tell_of_the_hub(),
            Entry::Joined(_) | Entry::SetAside { .. } => self.tell_of_the_hub(),
            Entry::StepStarted(_) | Entry::Edited { .. } | Entry::Refreshed => self.tell_of_the_spokes(),
            _ => {}
        }
    }

    fn tell_of_the_hub(&mut self) {
        let hub = &self.hub.world;
        let settings: Store = hub.objects.iter().filter(|(key, _)| is_setting(hub, key)).map(|(_, one)| one.clone()).collect();
        let stubbed: Vec<_> = hub.stubbed_children().collect();
        for spoke in self.spokes.values_mut() {
            (spoke.world.fleet.settings, spoke.world.fleet.stubbed) = (settings.clone(), stubbed.clone());
        }
    }

    fn tell_of_the_spokes(&mut self) {
        let (hub, spokes) = (&mut self.hub.world, || self.spokes.values());
        let is_kept =
            |pattern: &&String| spokes().any(|spoke| spoke.world.step.before.iter().any(|(key, _)| key.matches(pattern)));
        hub.fleet.kept_away = hub.header.keep_uid.iter().filter(is_kept).cloned().collect();
        hub.fleet.is_edited_away = spokes().any(|spoke| spoke.edit.edited.is_some());
        hub.fleet.has_simulated_pods_away = spokes().any(|spoke| has_simulated_pods(&spoke.world));
    }
}
