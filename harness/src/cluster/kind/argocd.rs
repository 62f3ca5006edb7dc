//! Argo CD in pods. Redis, the repo-server and the controller share one, so that they wait for
//! neither DNS nor a Service.

use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::nodes::direct_api_access;
use crate::argocd::{Component, Wiring, cache::ManifestCache};
use crate::cluster::{Api, ClusterSpec};
use crate::error::{Attempt, Error, Result};
use crate::model::{Json, Key, Object, Store, workload};
use crate::toolchain::KindImages;
use crate::{digest, wait};

const POD: &str = "argocd-core";
/// Where `argocd admin dashboard` looks for the password of Redis, under the key `auth`.
const SECRET: &str = "argocd-redis";
const REDIS_PORT: u16 = 6379;
const REPO_PORT: u16 = 8081;

pub struct Pods {
    api: Api,
    key: Key,
    wiring: Wiring,
    control_plane: String,
    sets_started: bool,
}

impl Pods {
    pub fn new(api: &Api, spec: &ClusterSpec<'_>, relay: &str, control_plane: String) -> Self {
        let wiring = Wiring {
            redis: format!("127.0.0.1:{REDIS_PORT}"),
            redis_password: digest::token(),
            repo_server: format!("127.0.0.1:{REPO_PORT}"),
            proxy_url: spec.sources.proxy_url(relay),
            authority_file: "/sources/ca.pem".into(),
            scratch: "/tmp".into(),
        };
        Self {
            api: api.clone(),
            key: Key::new("", "Pod", &spec.argocd.namespace, POD),
            wiring,
            control_plane,
            sets_started: false,
        }
    }

    fn container(&self, spec: &ClusterSpec<'_>, images: &KindImages, component: Component, wiring: &Wiring) -> Value {
        let secrets = [("proxy", &wiring.proxy_url), ("auth", &wiring.redis_password)];
        let variable = |(name, value): (String, String)| match secrets.iter().find(|(_, secret)| **secret == value) {
            Some((key, _)) => json!({"name": name, "valueFrom": {"secretKeyRef": {"name": SECRET, "key": key}}}),
            None => json!({"name": name, "value": value}),
        };
        json!({
            "name": component.name(), "image": images.argocd.name, "imagePullPolicy": "Never",
            "command": ["tini", "--", "argocd"], "args": spec.argocd.arguments(component, wiring),
            "env": spec.argocd.environment(component, wiring).into_iter().map(variable).chain(direct_api_access(&self.control_plane)).collect::<Vec<_>>(),
            "volumeMounts": [{"name": "sources", "mountPath": "/sources"}],
        })
    }

    fn pod(&self, spec: &ClusterSpec<'_>, name: &str, owner: Component, node: &str, containers: Vec<Value>) -> Value {
        let pod = json!({
            "nodeName": node, "serviceAccountName": spec.argocd.account_of(owner), "restartPolicy": "Never", "enableServiceLinks": false,
            "tolerations": [{"operator": "Exists"}], "containers": containers,
            "volumes": [{"name": "sources", "secret": {"secretName": SECRET, "items": [{"key": "ca", "path": "ca.pem"}]}}],
        });
        spec.argocd.own("v1", "Pod", name, json!({"spec": pod}))
    }

    pub async fn start(&self, spec: &ClusterSpec<'_>, images: &KindImages, node: &str) -> Result<()> {
        let secrets =
            json!({"ca": spec.sources.authority_pem(), "proxy": self.wiring.proxy_url, "auth": self.wiring.redis_password});
        self.api.apply(spec.argocd.own("v1", "Secret", SECRET, json!({"stringData": secrets}))).await?;
        let redis = json!({
            "name": "redis", "image": images.redis.name, "imagePullPolicy": "Never",
            "command": ["redis-server", "--bind", "127.0.0.1", "--save", "", "--requirepass", "$(PASSWORD)"],
            "env": [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": SECRET, "key": "auth"}}}],
        });
        // The ApplicationSet controller reaches the repo-server from another pod.
        let open = Wiring { repo_server: format!("0.0.0.0:{REPO_PORT}"), ..self.wiring.clone() };
        let repo_server = self.container(spec, images, Component::RepoServer, &open);
        let controller = self.container(spec, images, Component::Controller, &self.wiring);
        // Without this the pod's token cannot be mounted, and the kubelet backs off.
        let authority = Key::new("", "ConfigMap", &self.key.namespace, "kube-root-ca.crt");
        self.api.await_object(&authority, |_| true).await?;
        let mut pod = self.pod(spec, POD, Component::Controller, node, vec![redis, repo_server, controller]);
        // `argocd admin dashboard` finds Redis by this label.
        pod["metadata"]["labels"]["app.kubernetes.io/name"] = POD.into();
        wait::until("the pod of Argo CD", || self.api.apply(pod.clone())).await?;
        wait::until("the repo-server", || async {
            check_pod(&self.api.get(&self.key).await?)?;
            let log = self.log(Component::RepoServer).await?;
            wait::require(log.contains("is listening on"), crate::command::last_lines(&log, 1))
        })
        .await
    }

    pub async fn start_application_sets(&mut self, spec: &ClusterSpec<'_>, images: &KindImages) -> Result<()> {
        if std::mem::replace(&mut self.sets_started, true) {
            return Ok(());
        }
        let core = self.api.await_object(&self.key, |pod| pod.has("/status/podIP")).await?;
        let wiring = Wiring { repo_server: format!("{}:{REPO_PORT}", core.text("/status/podIP")), ..self.wiring.clone() };
        let sets = Component::ApplicationSets;
        let containers = vec![self.container(spec, images, sets, &wiring)];
        self.api.apply(self.pod(spec, sets.name(), sets, core.text("/spec/nodeName"), containers)).await.map(drop)
    }

    pub fn check(&self, store: &Store) -> Result<()> {
        let sets = Key { name: Component::ApplicationSets.name().into(), ..self.key.clone() };
        let core = store
            .get(&self.key)
            .ok_or_else(|| Error::Stopped { what: "Argo CD".into(), detail: "its pod was deleted".into() })?;
        std::iter::once(core).chain(store.get(&sets)).try_for_each(check_pod)
    }

    pub async fn log(&self, component: Component) -> Result<String> {
        self.api.text(&format!("{}/log?container={}", self.api.path_of(&self.key).await?, component.name())).await
    }

    pub async fn manifest_cache(&self) -> Result<ManifestCache> {
        let pods = kube::Api::<Pod>::namespaced(self.api.client.clone(), &self.key.namespace);
        let mut forward = pods.portforward(POD, &[REDIS_PORT]).await.attempt("reach Redis")?;
        let stream = forward.take_stream(REDIS_PORT).ok_or_else(|| Error::action("reach Redis", "the port was not forwarded"))?;
        ManifestCache::connect(stream, &self.wiring.redis_password).await
    }
}

fn check_pod(pod: &Object) -> Result<()> {
    workload::container_statuses(pod).find(|status| status.has("/state/terminated")).map_or(Ok(()), |status| {
        Err(Error::Stopped {
            what: status.text("/name").into(),
            detail: format!("exit code {}", status.at("/state/terminated/exitCode")),
        })
    })
}
