//! The cluster on which a survey renders, and what it holds from its start.

use std::collections::BTreeMap;
use std::time::Duration;

use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::Surveyor;
use crate::argocd::{Installation, cache::ManifestCache, definition};
use crate::cluster::{self, Api, Cluster, ClusterSpec, Pool};
use crate::digest;
use crate::error::{Attempt, Error, Result};
use crate::model::fleet::{GivenCluster, SECRET_TYPE, entry, own_server};
use crate::model::{ARGO, CRD, IN_CLUSTER, Json, Key, Object, Provider, Store, Stub, secrets::kind_of};
use crate::scenario::Scenario;
use crate::survey::Survey;
use crate::workspace::{Placeholders, inline};

const APPROVAL: &str = "api-approved.kubernetes.io";
/// How often the cluster's programs are checked for signs of life.
const PULSE: Duration = Duration::from_millis(500);

pub struct Bench {
    pub argo: Argo,
    pub cluster: Box<dyn Cluster>,
    pub argocd: Installation,
    pub setting: Setting,
}

/// The way to the bench's Argo CD.
pub struct Argo {
    pub api: Api,
    pub cache: Mutex<ManifestCache>,
    pub namespace: String,
    /// Each declared cluster's server, and the name that leads nowhere which stands for it here.
    pub servers: Vec<(String, String)>,
}

/// What renders depend on, apart from their sources.
#[derive(Default)]
pub struct Setting {
    /// By group and kind, without their schemas.
    pub definitions: BTreeMap<(String, String), Object>,
    pub clusters: Vec<Declared>,
    /// Definitions that the API server rejects.
    refused: Vec<Object>,
}

/// All that a cluster generator reads of a cluster's Secret. Its login stays behind.
#[derive(PartialEq)]
pub struct Declared {
    name: String,
    server: String,
    project: String,
    labels: Value,
    annotations: Value,
}

impl Declared {
    fn by(secret: &Object) -> Self {
        let [name, server, project] = ["name", "server", "project"].map(|field| entry(secret, field));
        let [labels, annotations] = ["/metadata/labels", "/metadata/annotations"].map(|field| secret.at(field).clone());
        Self { name, server, project, labels, annotations }
    }

    fn given(GivenCluster { name, labels }: &GivenCluster) -> Self {
        let mut labels = json!(labels);
        labels[SECRET_TYPE] = "cluster".into();
        Self { name: name.clone(), server: own_server(name), project: String::new(), labels, annotations: Value::Null }
    }

    fn harmless_server(&self) -> String {
        if self.server == IN_CLUSTER { IN_CLUSTER.into() } else { format!("https://{}.invalid", digest::short(&self.server)) }
    }

    fn secret(&self, index: usize, namespace: &str) -> Object {
        let metadata = json!({"name": format!("cluster-{index}"), "namespace": namespace, "labels": self.labels, "annotations": self.annotations});
        let entries = json!({"name": self.name, "server": self.harmless_server(), "project": self.project, "config": "{}"});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": entries}).into()
    }
}

fn outline(crd: &Object) -> Option<Object> {
    let served = crd.list("/spec/versions").iter().filter(|version| version.is_true("/served"));
    let versions: Vec<_> = served.map(|version| version.text("/name")).collect();
    let [group, kind, plural] = ["/spec/group", "/spec/names/kind", "/spec/names/plural"].map(|field| crd.text(field));
    let mut outline = definition(group, &versions, kind, plural, crd.text("/spec/scope") == "Namespaced");
    if let Some(approval) = crd.annotation(APPROVAL) {
        outline["metadata"]["annotations"] = json!({APPROVAL: approval});
    }
    (!versions.is_empty()).then(|| outline.into())
}

impl Setting {
    /// From the tree, and from the prerequisites that are plain manifests.
    pub fn of(scenario: &Scenario, survey: &Survey) -> Self {
        let placeholders = Placeholders { argocd: scenario.argocd_namespace().into(), ..Placeholders::stand_ins() };
        let read = |written: &String| match inline::is_inline(written) {
            true => inline::parse(written, &placeholders).map(|object| vec![object]),
            false => placeholders.read_objects(written.as_ref()),
        };
        let prerequisites: Vec<_> = scenario.options.cluster.prerequisites.iter().flat_map(read).flatten().collect();
        let (mut setting, mode) = (Self::default(), &scenario.mode);
        for object in prerequisites.iter().chain(survey.objects()) {
            let (group, kind) = (object.text("/spec/group"), object.text("/spec/names/kind"));
            let is_declared = kind_of(&Key::new(group, kind, "", "")).is_some_and(|(part, _)| mode.declared.contains(&part));
            let is_stubbed =
                mode.openshift_stubs && Stub::all(&mode.stand_ins).any(|stub| stub.group() == group && stub.kind == kind);
            let is_there = group == ARGO && kind.starts_with("App") || is_stubbed || is_declared;
            if object.kind() == CRD && !is_there {
                setting.definitions.extend(outline(object).map(|outline| ((group.into(), kind.into()), outline)));
            } else if object.kind() == "Secret" && object.label(SECRET_TYPE) == Some("cluster") {
                setting.clusters.push(Declared::by(object));
            }
        }
        for given in &scenario.options.fleet.clusters {
            if setting.clusters.iter().all(|declared| declared.name != given.name) {
                setting.clusters.push(Declared::given(given));
            }
        }
        setting
    }
}

impl Surveyor<'_> {
    pub(super) fn spec<'a>(&'a self, argocd: &'a Installation) -> ClusterSpec<'a> {
        ClusterSpec {
            scenario: &self.scenario,
            argocd,
            sources: &self.sources,
            toolchain: self.toolchain,
            provider: Provider::Local,
            images: Default::default(),
            mirrored: &[],
            pulls_from_mirror: false,
            foreseen: None,
            spoke: None,
        }
    }
}

impl Bench {
    pub async fn start(surveyor: &Surveyor<'_>, setting: Setting) -> Result<Self> {
        let mut argocd = Installation::new(surveyor.toolchain, &surveyor.scenario).await?;
        argocd.definitions.extend(setting.definitions.values().filter(|crd| !setting.refused.contains(crd)).cloned());
        let cluster = cluster::start(&surveyor.spec(&argocd), &Pool::default()).await?;
        let (api, namespace) = (cluster.api().clone(), argocd.namespace.clone());
        // The controller of ApplicationSets starts with the first set, and so sees all of these.
        for (index, declared) in setting.clusters.iter().enumerate() {
            let _refused_for_real_too = api.try_create(&declared.secret(index, &namespace)).await?;
        }
        let servers = setting.clusters.iter().map(|declared| (declared.server.clone(), declared.harmless_server()));
        let servers = servers.filter(|(server, _)| !server.is_empty()).collect();
        let argo = Argo { api, namespace, servers, cache: Mutex::new(cluster.manifest_cache().await?) };
        Ok(Self { argo, cluster, argocd, setting })
    }

    /// Tries the definitions on this cluster, which is about to go, so that a bad one cannot stop the next from starting.
    pub async fn sift(&self, setting: &mut Setting) -> Result<()> {
        for crd in setting.definitions.values() {
            setting.refused.extend(self.argo.api.try_create(crd).await?.err().map(|_| crd.clone()));
        }
        Ok(())
    }
}

impl Argo {
    pub fn collection(&self, kind: &str) -> kube::Api<DynamicObject> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(ARGO, "v1alpha1", kind));
        kube::Api::namespaced_with(self.api.client.clone(), &self.namespace, &resource)
    }

    /// The object once it passes `test`, or `None` if that takes longer than `bound`.
    pub async fn await_answer(&self, asked: &Object, bound: Duration, test: impl Fn(&Object) -> bool) -> Result<Option<Object>> {
        let is_answered = |seen: Option<&DynamicObject>| seen.is_some_and(|seen| test(&plain(seen)));
        let waiting = kube::runtime::wait::await_condition(self.collection(asked.kind()), asked.name(), is_answered);
        let Ok(answer) = tokio::time::timeout(bound, waiting).await else { return Ok(None) };
        Ok(answer.attempt(format!("wait for {}", asked.key()))?.as_ref().map(plain))
    }
}

pub fn plain(object: &DynamicObject) -> Object {
    serde_json::to_value(object).unwrap_or_default().into()
}

/// Starts what `sets` call for, and ends only when a part of the cluster has died.
pub async fn supervise(cluster: &mut dyn Cluster, spec: ClusterSpec<'_>, sets: Store) -> Error {
    let mut pulse = tokio::time::interval(PULSE);
    loop {
        pulse.tick().await;
        if let Err(error) = cluster.supervise(&spec, &sets).await {
            return error;
        }
    }
}
