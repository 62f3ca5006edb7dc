//! Argo CD in pods. Redis, the repo-server and the controller share one, so that they wait for
//! neither DNS nor a Service.

use serde_json::{Value, json};

use super::{Api, ClusterSpec, relay::Relay};
use crate::argocd::{Component, Wiring, cache::ManifestCache};
use crate::error::{Error, Result};
use crate::model::{ARGO, Json, Key, Object, Store, workload};
use crate::{digest, wait};

const POD: &str = "argocd-core";
pub const DASHBOARD: &str = "argocd admin dashboard --redis-name argocd-core --repo-server-name argocd-core";
/// Where `argocd admin dashboard` looks for the password of Redis, under the key `auth`.
const SECRET: &str = "argocd-redis";
pub const REDIS_PORT: u16 = 6379;
const REPO_PORT: u16 = 8081;
const COMMIT_PORT: u16 = 8086;
const FILES: &str = "/sources";
const SHARED: &str = "/shared";

pub enum Placement {
    /// On a control plane of ours, which holds the images.
    OnNode { name: String, address: String },
    /// Wherever the scheduler of the user's cluster puts them.
    Anywhere,
}

/// Variables that let one of our pods reach the API server without waiting for kube-proxy.
pub fn direct_api_access(control_plane: &str) -> [Value; 2] {
    [("KUBERNETES_SERVICE_HOST", control_plane), ("KUBERNETES_SERVICE_PORT", "6443")]
        .map(|(name, value)| json!({"name": name, "value": value}))
}

/// What the strictest Pod Security Standard asks of a container. Both published images have this user.
pub fn restricted() -> Value {
    json!({
        "runAsUser": 999, "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    })
}

pub struct Pods {
    api: Api,
    key: Key,
    pub wiring: Wiring,
    argocd_image: String,
    redis_image: String,
    placement: Placement,
    sets_started: bool,
    commit_server_started: bool,
}

impl Pods {
    pub fn new(
        api: &Api,
        spec: &ClusterSpec<'_>,
        relay: &Relay,
        [argocd_image, redis_image]: [String; 2],
        placement: Placement,
    ) -> Self {
        let wiring = Wiring {
            redis: format!("127.0.0.1:{REDIS_PORT}"),
            redis_password: digest::token(),
            repo_server: format!("127.0.0.1:{REPO_PORT}"),
            proxy_url: spec.sources.proxy_url(&relay.sources_address()),
            commit_server: format!("127.0.0.1:{COMMIT_PORT}"),
            authority_file: format!("{FILES}/ca.pem"),
            files: FILES.into(),
            shared: SHARED.into(),
            scratch: "/tmp".into(),
        };
        Self {
            api: api.clone(),
            key: Key::new("", "Pod", &spec.argocd.namespace, POD),
            wiring,
            argocd_image,
            redis_image,
            placement,
            sets_started: false,
            commit_server_started: false,
        }
    }

    fn container(&self, spec: &ClusterSpec<'_>, component: Component, wiring: &Wiring) -> Value {
        let secrets = [("proxy", &wiring.proxy_url), ("socks", &wiring.socks_url()), ("auth", &wiring.redis_password)];
        let variable = |(name, value): (String, String)| match secrets.iter().find(|(_, secret)| **secret == value) {
            Some((key, _)) => json!({"name": name, "valueFrom": {"secretKeyRef": {"name": SECRET, "key": key}}}),
            None => json!({"name": name, "value": value}),
        };
        let command = match component {
            Component::Plugin(_) => {
                json!(["sh", "-c", r#"mkdir -p "$ARGOCD_PLUGINSOCKFILEPATH" && exec tini -- argocd "$@""#, "sh"])
            }
            _ => json!(["tini", "--", "argocd"]),
        };
        let direct = match &self.placement {
            Placement::OnNode { address, .. } => direct_api_access(address).into(),
            Placement::Anywhere => Vec::new(),
        };
        self.placed(json!({
            "name": component.label(), "image": self.argocd_image,
            "command": command, "args": spec.argocd.arguments(component, wiring),
            "env": spec.argocd.environment(component, wiring).into_iter().map(variable).chain(direct).collect::<Vec<_>>(),
            "volumeMounts": [{"name": "sources", "mountPath": FILES}, {"name": "shared", "mountPath": SHARED}],
        }))
    }

    fn placed(&self, mut container: Value) -> Value {
        match self.placement {
            Placement::OnNode { .. } => container["imagePullPolicy"] = "Never".into(),
            Placement::Anywhere => container["securityContext"] = restricted(),
        }
        container
    }

    fn pod(&self, spec: &ClusterSpec<'_>, name: &str, owner: Component, containers: Vec<Value>) -> Value {
        let (node, tolerations) = match &self.placement {
            Placement::OnNode { name, .. } => (Some(name), json!([{"operator": "Exists"}])),
            Placement::Anywhere => (None, json!([])),
        };
        let paths = files(spec).map(|(key, path, _)| json!({"key": key, "path": path}));
        let pod = json!({
            "nodeName": node, "serviceAccountName": spec.argocd.account_of(owner), "restartPolicy": "Never", "enableServiceLinks": false,
            "tolerations": tolerations, "containers": containers,
            "volumes": [{"name": "sources", "secret": {"secretName": SECRET, "items": paths.collect::<Vec<_>>()}}, {"name": "shared", "emptyDir": {}}],
        });
        spec.argocd.own("v1", "Pod", name, json!({"spec": pod}))
    }

    pub async fn start(&self, spec: &ClusterSpec<'_>) -> Result<()> {
        let mut secrets =
            json!({"proxy": self.wiring.proxy_url, "socks": self.wiring.socks_url(), "auth": self.wiring.redis_password});
        files(spec).for_each(|(key, _, text)| secrets[key] = text.into());
        self.api.apply(spec.argocd.own("v1", "Secret", SECRET, json!({"stringData": secrets}))).await?;
        let redis = self.placed(json!({
            "name": "redis", "image": self.redis_image,
            "command": ["redis-server", "--bind", "127.0.0.1", "--save", "", "--requirepass", "$(PASSWORD)"],
            "env": [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": SECRET, "key": "auth"}}}],
        }));
        // The ApplicationSet controller reaches the repo-server from another pod.
        let open = Wiring { repo_server: format!("0.0.0.0:{REPO_PORT}"), ..self.wiring.clone() };
        let repo_server = self.container(spec, Component::RepoServer, &open);
        let controller = self.container(spec, Component::Controller, &self.wiring);
        // Without this the pod's token cannot be mounted, and the kubelet backs off.
        let authority = Key::new("", "ConfigMap", &self.key.namespace, "kube-root-ca.crt");
        self.api.await_object(&authority, |_| true).await?;
        let plugins = spec.argocd.plugin_servers().map(|plugin| self.container(spec, plugin, &self.wiring));
        let containers = [redis, repo_server, controller].into_iter().chain(plugins).collect();
        let mut pod = self.pod(spec, POD, Component::Controller, containers);
        // `argocd admin dashboard` finds Redis by this label.
        pod["metadata"]["labels"]["app.kubernetes.io/name"] = POD.into();
        wait::until("the pod of Argo CD", || self.api.apply(pod.clone())).await?;
        for plugin in spec.argocd.plugin_servers() {
            self.await_words(plugin, "serving on").await?;
        }
        self.await_words(Component::RepoServer, "is listening on").await
    }

    async fn await_words(&self, component: Component, words: &str) -> Result<()> {
        wait::until(component.name(), || async {
            check_pod(&self.api.get(&self.key).await?)?;
            let log = self.log(component).await?;
            wait::require(log.contains(words), crate::command::last_lines(&log, 1))
        })
        .await
    }

    /// As an ephemeral container, the only kind that can join a running pod. The controller already has its address.
    async fn start_commit_server(&mut self, spec: &ClusterSpec<'_>) -> Result<()> {
        if std::mem::replace(&mut self.commit_server_started, true) {
            return Ok(());
        }
        let container = self.container(spec, Component::CommitServer, &self.wiring);
        self.api.patch(&self.key, "/ephemeralcontainers", &json!({"spec": {"ephemeralContainers": [container]}})).await?;
        self.await_words(Component::CommitServer, "starting grpc server").await
    }

    async fn start_application_sets(&mut self, spec: &ClusterSpec<'_>) -> Result<()> {
        if std::mem::replace(&mut self.sets_started, true) {
            return Ok(());
        }
        let core = self.api.await_object(&self.key, |pod| pod.has("/status/podIP")).await?;
        let wiring = Wiring { repo_server: format!("{}:{REPO_PORT}", core.text("/status/podIP")), ..self.wiring.clone() };
        let sets = Component::ApplicationSets;
        let containers = vec![self.container(spec, sets, &wiring)];
        self.api.apply(self.pod(spec, sets.name(), sets, containers)).await.map(drop)
    }

    /// Fails if a component has ended, and starts those that the objects in `store` call for.
    pub async fn supervise(&mut self, spec: &ClusterSpec<'_>, store: &Store) -> Result<()> {
        self.check(store)?;
        if store.of_kind(ARGO, "ApplicationSet").next().is_some() {
            self.start_application_sets(spec).await?;
        }
        if spec.argocd.needs_commit_server(store) {
            self.start_commit_server(spec).await?;
        }
        Ok(())
    }

    pub async fn logs(&self) -> Vec<(String, String)> {
        let read =
            async |component: Component| (format!("{}.log", component.name()), self.log(component).await.unwrap_or_default());
        futures::future::join_all([Component::Controller, Component::RepoServer].map(read)).await
    }

    fn check(&self, store: &Store) -> Result<()> {
        let sets = Key { name: Component::ApplicationSets.name().into(), ..self.key.clone() };
        let core = store
            .get(&self.key)
            .ok_or_else(|| Error::Stopped { what: "Argo CD".into(), detail: "its pod was deleted".into() })?;
        std::iter::once(core).chain(store.get(&sets)).try_for_each(check_pod)
    }

    async fn log(&self, component: Component) -> Result<String> {
        self.api.text(&format!("{}/log?container={}", self.api.path_of(&self.key).await?, component.label())).await
    }

    pub async fn manifest_cache(&self) -> Result<ManifestCache> {
        let stream = self.api.forward(&self.key, REDIS_PORT).await?;
        ManifestCache::connect(stream, &self.wiring.redis_password, &self.key.namespace).await
    }
}

/// Each file that the pods mount: its key in the Secret, its path and its text.
fn files(spec: &ClusterSpec<'_>) -> impl Iterator<Item = (String, String, String)> {
    let all = spec.argocd.files(spec.sources.known_hosts()).into_iter().chain([("ca.pem".into(), spec.sources.authority_pem())]);
    all.map(|(path, text)| (path.replace('/', "."), path, text))
}

/// Fails if a container has ended, or can never start.
pub fn check_pod(pod: &Object) -> Result<()> {
    for status in workload::container_statuses(pod) {
        let detail = match status.text("/state/waiting/reason") {
            _ if status.has("/state/terminated") => format!("exit code {}", status.at("/state/terminated/exitCode")),
            "ImagePullBackOff" | "InvalidImageName" => status.text("/state/waiting/message").into(),
            _ => continue,
        };
        return Err(Error::Stopped { what: status.text("/name").into(), detail });
    }
    Ok(())
}
