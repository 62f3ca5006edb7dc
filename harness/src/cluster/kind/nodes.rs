//! A kind cluster's containers: creating them, restoring them to how they were new, and removing them.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::services::{self, Service};
use crate::cluster::{Api, ClusterSpec, RunFolder, docker, docker::Engine, docker::script, place_of_node};
use crate::command::{Run, command};
use crate::error::{AtPath, Attempt, Error, Result};
use crate::model::{Json, Key, Object};
use crate::sources::Listener;
use crate::toolchain::KindImages;
use crate::{data, digest, files, wait, yaml};

pub const AUDIT_LOG: &str = "/var/log/syncproof/audit.jsonl";

pub struct Nodes {
    /// Also the name of the cluster's own Docker network.
    pub name: String,
    /// The control plane comes first.
    pub names: Vec<String>,
    pub image: String,
    pub engine: Engine,
    pub restorable: bool,
    git: Option<Service>,
    folder: RunFolder,
    /// Images that a restore leaves in place: those of the new node, and Argo CD's.
    own_images: Vec<String>,
    booted: jiff::Timestamp,
}

/// Variables that let one of our pods reach the API server without waiting for kube-proxy.
pub fn direct_api_access(control_plane: &str) -> [Value; 2] {
    [("KUBERNETES_SERVICE_HOST", control_plane), ("KUBERNETES_SERVICE_PORT", "6443")]
        .map(|(name, value)| json!({"name": name, "value": value}))
}

fn count(spec: &ClusterSpec<'_>) -> usize {
    spec.scenario.options.cluster.nodes.map_or(1, usize::from)
}

/// Whether the scenario takes the one plain node, which alone can be restored.
pub fn is_stock(spec: &ClusterSpec<'_>) -> bool {
    spec.scenario.options.cluster.kind_config.is_none() && count(spec) == 1
}

async fn images_in(node: &str) -> Result<Vec<String>> {
    Ok(docker::exec(node)
        .args(["ctr", "--namespace=k8s.io", "images", "list", "--quiet"])
        .text()
        .await?
        .lines()
        .map(Into::into)
        .collect())
}

impl Nodes {
    pub async fn create(spec: &ClusterSpec<'_>, images: &KindImages) -> Result<Self> {
        let (engine, folder) = (Engine::connect().await?, RunFolder::new()?);
        let kind = spec.toolchain.program("kind", spec.scenario.versions).await?;
        let (node_image, toolbox) =
            tokio::try_join!(engine.provide(spec.toolchain, &images.node), engine.provide(spec.toolchain, &images.toolbox))?;
        let name = files::name(folder.path()).replace("-run", "");
        engine.create_network(&name, folder.path()).await?;
        let mut nodes = Self {
            names: vec![format!("{name}-control-plane")],
            image: images.node.name.clone(),
            restorable: is_stock(spec),
            git: None,
            own_images: Vec::new(),
            booted: jiff::Timestamp::now(),
            name,
            engine,
            folder,
        };
        files::write(&nodes.folder.join("kind.yaml"), yaml::to_string(&nodes.configuration(spec, images)?))?;
        let mut create = command(&kind);
        create
            .env("DOCKER_HOST", docker::host())
            .env("KIND_EXPERIMENTAL_PROVIDER", "docker")
            .env("KIND_EXPERIMENTAL_DOCKER_NETWORK", &nodes.name);
        create
            .args(["create", "cluster", "--name", &nodes.name, "--image", &node_image, "--config"])
            .arg(nodes.folder.join("kind.yaml"));
        create.arg("--kubeconfig").arg(nodes.folder.kubeconfig());
        // kubeadm mostly waits, so the node's images and neighbours arrive meanwhile.
        let meanwhile = async {
            wait::until("containerd on the node", || images_in(&nodes.names[0])).await?;
            nodes.load_own_images(&nodes.names[0], images).await?;
            Service::git(&toolbox, &nodes.name, &nodes.folder.join("sockets")).await
        };
        std::fs::create_dir(nodes.folder.join("sockets")).at(nodes.folder.path())?;
        (_, nodes.git) =
            tokio::try_join!(wait::within("kind", create.text()), meanwhile).map(|(output, git)| (output, Some(git)))?;
        if !nodes.restorable {
            let listed =
                command(&kind).env("DOCKER_HOST", docker::host()).args(["get", "nodes", "--name", &nodes.name]).text().await?;
            for node in listed.lines().filter(|node| node.contains("-worker")) {
                nodes.load_own_images(node, images).await?;
                nodes.names.push(node.into());
            }
        }
        let api = nodes.api().await?;
        tokio::try_join!(nodes.adjust(&api), nodes.place(&api, spec))?;
        script(&nodes.names[0], "snapshot", &[]).await?;
        nodes.own_images = images_in(&nodes.names[0]).await?;
        Ok(nodes)
    }

    fn configuration(&self, spec: &ClusterSpec<'_>, images: &KindImages) -> Result<Value> {
        let ours: Value = data::parsed("kind/cluster.yaml");
        let mut config = match &spec.scenario.options.cluster.kind_config {
            Some(path) => yaml::parse(&files::for_display(path), &files::read_input(path)?)?,
            None => json!({"kind": ours["kind"], "apiVersion": ours["apiVersion"]}),
        };
        let mut nodes = Some(config.list("/nodes").to_vec())
            .filter(|nodes| !nodes.is_empty())
            .unwrap_or_else(|| vec![json!({"role": "control-plane"})]);
        if !config.is_object()
            || nodes.iter().any(|node| !node.is_object())
            || nodes.iter().filter(|node| node["role"] != "worker").count() != 1
        {
            return Err(Error::input(
                "the kind configuration must have exactly one control-plane node, whose audit log is the evidence",
            ));
        }
        nodes.resize(nodes.len().max(count(spec)), json!({"role": "worker"}));
        let policy = self.folder.join("audit-policy.yaml");
        files::write(&policy, data::text("audit-policy.yaml"))?;
        let mount = json!({"hostPath": policy, "containerPath": "/etc/syncproof/audit-policy.yaml", "readOnly": true});
        for node in &mut nodes {
            node["extraMounts"] = node.list("/extraMounts").iter().chain([&mount]).cloned().collect();
        }
        let etcd = images.etcd.iter().filter_map(|image| image.split_once("/etcd:")).map(|(repository, tag)| {
            json!({"kind": "ClusterConfiguration", "etcd": {"local": {"imageRepository": repository, "imageTag": tag}}})
                .to_string()
                .into()
        });
        config["kubeadmConfigPatches"] =
            config.list("/kubeadmConfigPatches").iter().chain(ours.list("/kubeadmConfigPatches")).cloned().chain(etcd).collect();
        config["nodes"] = nodes.into();
        Ok(config)
    }

    /// Changes to kind's add-ons, made once and kept by the snapshot.
    async fn adjust(&self, api: &Api) -> Result<()> {
        let dns = |group, kind| Key::new(group, kind, "kube-system", "coredns");
        api.patch(&dns("", "ConfigMap"), "", &json!({"data": {"Corefile": data::text("kind/Corefile")}})).await?;
        let quick = json!({"name": "coredns", "readinessProbe": {"periodSeconds": 1}, "env": direct_api_access(&self.engine.address_of(&self.names[0]).await?)});
        let patch = json!({"spec": {"replicas": 1, "strategy": {"type": "Recreate", "rollingUpdate": null}, "template": {"spec": {"containers": [quick]}}}});
        let path = api.path_of(&dns("apps", "Deployment")).await?;
        let answer = api.send(http::Method::PATCH, &path, "application/strategic-merge-patch+json", Some(&patch)).await?;
        answer.map_err(|refusal| Error::action("adjust CoreDNS", refusal.message))?;
        // The storage stand-in brings its own class of this name.
        api.delete(&Key::new("storage.k8s.io", "StorageClass", "", "standard"), json!({})).await
    }

    /// Spreads the nodes over the zones, and opens the control plane to pods. A user's own configuration stays as it is.
    async fn place(&self, api: &Api, spec: &ClusterSpec<'_>) -> Result<()> {
        for (index, name) in self.names.iter().enumerate().filter(|_| spec.scenario.options.cluster.kind_config.is_none()) {
            let key = Key::new("", "Node", "", name);
            api.patch(&key, "", &json!({"metadata": {"labels": place_of_node(index)}})).await?;
            if self.names.len() > 1 {
                api.await_object(&key, |node| node.holds("Ready")).await?;
                api.patch(&key, "", &json!({"spec": {"taints": null}})).await?;
            }
        }
        Ok(())
    }

    async fn load_own_images(&self, node: &str, images: &KindImages) -> Result<()> {
        for image in [&images.argocd, &images.redis, &images.toolbox] {
            if !images_in(node).await?.iter().any(|name| name.ends_with(&image.name)) {
                docker::import_into(node, &image.archive).await?;
            }
        }
        Ok(())
    }

    /// Reboots the node onto the etcd that it had when new. No process, mount, rule or volume survives.
    pub async fn restore(&mut self, images: &KindImages) -> Result<()> {
        let node = &self.names[0];
        let at_once = bollard::query_parameters::RestartContainerOptions { signal: Some("KILL".into()), t: None };
        docker::thaw(node).await;
        self.engine.0.restart_container(node, Some(at_once)).await.attempt(format!("restart {node}"))?;
        self.booted = jiff::Timestamp::now();
        let present = wait::until("containerd on the node", || images_in(node)).await?;
        let foreign: Vec<_> = present.into_iter().filter(|image| !self.own_images.contains(image)).collect();
        script(node, "restore", &foreign).await?;
        self.load_own_images(node, images).await?;
        self.own_images = images_in(node).await?;
        Ok(())
    }

    pub async fn api(&self) -> Result<Api> {
        let api = Api::connect(&self.folder.kubeconfig()).await?;
        wait::until("the API server", || api.text("/readyz")).await.map(|_| api)
    }

    /// Waits until pods can reach the cluster's DNS, and so every Service, which takes kube-proxy's rules.
    pub async fn await_service_route(&self) -> Result<()> {
        let probe = [
            "sh",
            "-c",
            "iptables-save -t nat | grep -q 'kube-dns:dns ->' || nft list table ip kube-proxy | grep -q 'endpoint.*kube-dns'",
        ];
        wait::until("kube-proxy", || async { docker::exec(&self.names[0]).args(probe).text().await.map(drop) }).await
    }

    pub async fn await_dns(&self, api: &Api) -> Result<()> {
        // A restored etcd remembers pods as they were in an earlier boot.
        let is_of_this_boot = |pod: &Object| {
            pod.time("/status/containerStatuses/0/state/running/startedAt")
                .is_some_and(|started| started.as_second() >= self.booted.as_second())
        };
        wait::until("the cluster's DNS", || async {
            wait::require(super::dns::ready_pods(api).await?.iter().any(is_of_this_boot), "no ready CoreDNS pod")
        })
        .await
    }

    pub fn is_system_pod(&self, pod: &Object) -> bool {
        let stock = ["kube-proxy-", "coredns-", "kindnet-", "local-path-provisioner-"]
            .iter()
            .any(|prefix| pod.name().starts_with(prefix));
        pod.name().ends_with(&self.names[0]) || stock && matches!(pod.namespace(), "kube-system" | "local-path-storage")
    }

    pub fn listen(&self) -> Result<Listener> {
        let socket = self.folder.join("sockets").join(services::SOCKET);
        if socket.exists() {
            std::fs::remove_file(&socket).at(&socket)?;
        }
        tokio::net::UnixListener::bind(&socket).map(Listener::Unix).at(&socket)
    }

    pub async fn relay_address(&self) -> Result<String> {
        Ok(format!("{}:{}", self.engine.address_of(&format!("{}-git", self.name)).await?, services::RELAY_PORT))
    }

    pub async fn disconnect(&self) -> Result<()> {
        futures::future::try_join_all(self.names.iter().map(|node| script(node, "disconnect", &[]))).await.map(drop)
    }

    /// The outside addresses that pods have tried since `disconnect`, each with the pod's own.
    pub async fn tried_addresses(&self) -> Result<Vec<(String, String)>> {
        let mut tried = Vec::new();
        for node in &self.names {
            let table = docker::exec(node).args(["cat", "/proc/net/ipt_hashlimit/tried"]).text().await?;
            // A line is `expiry source:0->destination:0 credit...`.
            let pairs = table.split_whitespace().filter_map(|word| word.strip_suffix(":0")?.split_once(":0->"));
            tried.extend(pairs.map(|(pod, outside)| (outside.into(), pod.into())));
        }
        Ok(tried)
    }

    pub async fn save_from_engine(&self, image: &str) -> Result<PathBuf> {
        let archive = self.folder.join(&format!("image-{}.tar", digest::short(image)));
        docker::cli().args(["save", "--output"]).arg(&archive).args(["--", image]).text().await.map(|_| archive)
    }

    pub async fn load_from_engine(&self, images: &[String]) -> Result<()> {
        for image in images {
            let archive = self.save_from_engine(image).await?;
            futures::future::try_join_all(self.names.iter().map(|node| docker::import_into(node, &archive))).await?;
        }
        Ok(())
    }

    pub fn folder(&self) -> &RunFolder {
        &self.folder
    }

    pub fn keep(self) -> Result<()> {
        std::mem::forget(self.git);
        self.folder.keep()
    }

    /// A cluster that is dropped without this is abandoned, and the sweep at the end of the run removes it.
    pub async fn remove(mut self) -> Result<()> {
        if let Some(git) = self.git.take() {
            git.remove().await?;
        }
        self.engine.remove_cluster(&self.name).await
    }
}
