//! Starts the spokes, sends each Application to its cluster, and moves the session between them.

use std::{collections::BTreeSet, net::SocketAddr, sync::LazyLock};

use futures::future::try_join_all;
use regex::Regex;
use serde_json::json;

use super::site::{Held, Site};
use super::{Session, refresh::REFRESH_SET, renders::place};
use crate::argocd::Installation;
use crate::cluster::{self, Api, ClusterSpec, Pool, SpokeSpec};
use crate::error::Result;
use crate::history::Entry;
use crate::model::fleet::{Place, Spoke};
use crate::model::{ARGO, CRD, EXTENSIONS, Json, Key, Object, Part, Provider, REFRESH};
use crate::standins::{Clusters, Member, Needs};
use crate::{limits, wait};

/// The ApplicationSet controller makes no Application for a cluster that it does not know, and says so in these words.
static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"no clusters with this name: (?<name>[^\s,"]+)|cluster "(?<server>[^"]+)" not found"#).expect("a valid pattern")
});

pub struct Fleet<'a> {
    pub clusters: Clusters,
    /// What a spoke has of Argo CD, if it has one.
    pub argocd: &'a Installation,
    /// The definitions that the hub was made with.
    pub stock: BTreeSet<Key>,
    /// The plain manifests among the prerequisites.
    pub prerequisites: Vec<Object>,
}

impl<'a> Session<'a> {
    /// The hub comes last, so that what it records of the whole fleet follows what the spokes have.
    pub(super) fn cluster_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.others.iter().chain([&self.site]).map(|site| site.name.clone()).collect();
        names.sort_by(|one, other| other.cmp(one));
        names
    }

    /// Makes that cluster the one that the session reads, writes and records. Returns the one that was.
    pub(super) fn visit(&mut self, name: &str) -> String {
        if let Some(other) = self.others.iter_mut().find(|other| other.name == name) {
            std::mem::swap(other, &mut self.site);
        }
        std::mem::replace(&mut self.recorder.cluster, self.site.name.clone())
    }

    pub(super) async fn on_each_cluster(&mut self, mut work: impl AsyncFnMut(&mut Self) -> Result<()>) -> Result<()> {
        let here = self.site.name.clone();
        for name in self.cluster_names() {
            self.visit(&name);
            work(self).await?;
        }
        self.visit(&here);
        Ok(())
    }

    /// The cluster that an Application's objects go to.
    pub(super) fn destination_of(&self, app: &Key) -> Api {
        let is_it = |site: &&Site| {
            self.world().is_away(app) && self.world().fleet.places.get(app) == Some(&Place::Spoke(site.name.clone()))
        };
        self.others.iter().find(is_it).unwrap_or(&self.site).api.clone()
    }

    /// Registers each `--cluster`. One that Policies may reach starts now, and any other when an Application goes to it.
    pub(super) async fn add_given_clusters(&mut self) -> Result<()> {
        let (scenario, clusters) = (self.spec.scenario, self.fleet.clusters.clone());
        for given in &scenario.options.fleet.clusters {
            clusters.give(&self.site.api, given).await?;
        }
        let pulling = scenario.options.fleet.clusters.iter().filter(|_| scenario.mode.stand_ins.contains(&Part::Acm));
        self.start_spokes(pulling.filter_map(|given| clusters.member(&given.name)).collect(), true).await
    }

    /// Records where the Application goes, if that is news, and has the spoke running.
    pub(super) async fn place_application(&mut self, app: &Object) -> Result<()> {
        let (key, [name, server]) = (app.key(), ["name", "server"].map(|field| app["spec"]["destination"][field].text("")));
        if self.world().is_spoke() || self.world().is_stubbed(&key) {
            return Ok(());
        }
        let (mut place, is_new) = self.fleet.clusters.locate(&self.site.api, name, server).await?;
        if is_new {
            let _ = self.site.api.try_patch(&key, "", &json!({"metadata": {"annotations": {REFRESH: "normal"}}})).await?;
        }
        if let Place::Spoke(name) = &place
            && let Some(member) = self.fleet.clusters.member(name)
        {
            let is_running = self.others.iter().any(|site| site.name == member.name);
            if !is_running && self.others.len() < limits::SPOKES {
                self.start_spokes(vec![member.clone()], false).await?;
            }
            let address = self.others.iter().find(|site| site.name == member.name).and_then(|site| site.cluster.address());
            // Nothing listens on port 0.
            self.fleet.clusters.lead(&member, address.unwrap_or(SocketAddr::from(([127, 0, 0, 1], 0))));
            if address.is_none() {
                place = Place::OutOfReach(format!("a scenario has at most {} spokes", limits::SPOKES));
            }
        }
        let is_plain = place == Place::Home && !crate::model::App(app).deploys_elsewhere();
        if self.world().fleet.places.get(&key).map_or(!is_plain, |known| *known != place) {
            self.site.renders.forget(&key);
            self.recorder.record(Entry::Placed { app: key, place });
        }
        Ok(())
    }

    /// Registers a cluster that an ApplicationSet has named, and has it generate again.
    pub(super) async fn answer_set(&mut self, set: &Object) -> Result<()> {
        let error = set.condition("ErrorOccurred").filter(|_| set.holds("ErrorOccurred") && !self.world().is_spoke());
        if let Some(found) = error.and_then(|error| UNKNOWN.captures(error.text("/message"))) {
            let [name, server] = ["name", "server"].map(|group| found.name(group).map_or("", |text| text.as_str()));
            let (place, is_new) = self.fleet.clusters.locate(&self.site.api, name, server).await?;
            if is_new {
                let _ =
                    self.site.api.try_patch(&set.key(), "", &json!({"metadata": {"annotations": {REFRESH_SET: "true"}}})).await?;
            } else if matches!(place, Place::OutOfReach(_)) {
                self.recorder.record(Entry::Placed { app: set.key(), place });
            }
        }
        Ok(())
    }

    pub(super) fn account_for_clusters(&mut self) {
        for given in &self.spec.scenario.options.fleet.clusters {
            if self.others.iter().all(|site| site.name != given.name) {
                self.recorder.record(Entry::Note(format!("no Application went to the cluster {}", given.name)));
            }
        }
    }

    /// The hub's objects that a pattern names or, if it has none, those of the spokes.
    pub(super) fn find_objects(&self, pattern: &str) -> Vec<(String, Key)> {
        let on = |cluster: &str| -> Vec<_> {
            let world = self.recorder.judge.world_of(cluster);
            let named = world.objects.iter().filter(|(key, _)| key.matches(pattern) && !world.is_visiting(key));
            named.map(|(key, _)| (cluster.to_owned(), key.clone())).collect()
        };
        Some(on(""))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| self.others.iter().flat_map(|site| on(&site.name)).collect())
    }

    async fn start_spokes(&mut self, members: Vec<Member>, pulls: bool) -> Result<()> {
        if members.is_empty() {
            return Ok(());
        }
        let spoke = Some(SpokeSpec { token: self.fleet.clusters.token.as_str().into(), pulls });
        let spec = ClusterSpec { provider: Provider::Local, argocd: self.fleet.argocd, spoke, ..self.spec.clone() };
        let definitions = self.prerequisite_definitions().await?;
        let open = async |member: &Member| {
            let cluster = cluster::start(&spec, &Pool::default()).await?;
            self.furnish(cluster.api(), &definitions).await?;
            let needs = Needs { seed: None, clusters: pulls.then(|| Clusters::new(&spec, String::new())) };
            Site::open(&member.name, spec.clone(), Held::Spoke(cluster), needs, (!pulls).then_some(&self.site)).await
        };
        let sites = try_join_all(members.iter().map(open)).await?;
        self.others.extend(sites);
        for Member { name, origin, .. } in members {
            let hub = self.visit(&name);
            self.record_first_list().await?;
            self.visit(&hub);
            self.recorder.record(Entry::Joined(Spoke { name, origin, pulls }));
        }
        Ok(())
    }

    /// The CRDs that prerequisites have given the hub.
    async fn prerequisite_definitions(&self) -> Result<Vec<Object>> {
        let world = self.world();
        let is_given = |key: &Key| !self.fleet.stock.contains(key) && (world.baseline.is_empty() || world.baseline.contains(key));
        let copy = async |key: Key| {
            let live = self.site.api.get(&key).await?;
            let metadata = json!({"name": key.name, "annotations": live.at("/metadata/annotations")});
            let mut copy = json!({"apiVersion": live["apiVersion"], "kind": CRD, "metadata": metadata, "spec": live["spec"]});
            // Its webhook is on the hub.
            copy["spec"]["conversion"].take();
            Ok(copy.into())
        };
        try_join_all(world.objects.of_kind(EXTENSIONS, CRD).map(Object::key).filter(is_given).map(copy)).await
    }

    /// An administrator gives every cluster the prerequisites, less those that are for Argo CD or for the hub's own nodes.
    async fn furnish(&self, api: &Api, definitions: &[Object]) -> Result<()> {
        for definition in definitions {
            let _ = api.try_create(definition).await?;
            let [group, kind] = ["/spec/group", "/spec/names/kind"].map(|field| definition.text(field));
            wait::until(definition.name(), || api.resource(group, kind)).await?;
        }
        let is_for_all = |object: &&Object| {
            let (key, argocd) = (object.key(), &self.spec.argocd.namespace);
            key.group != ARGO
                && key.namespace != *argocd
                && !matches!(object.kind(), "Node" | CRD)
                && api.known(&key.group, &key.kind).is_some()
        };
        for object in
            place(self.fleet.prerequisites.iter().filter(is_for_all).cloned().collect(), &self.spec.scenario.namespace, api)
        {
            if !object.namespace().is_empty() {
                let _ = api.try_create(&super::prerequisites::namespace(object.namespace())).await?;
            }
            api.apply(object).await?;
        }
        Ok(())
    }
}
