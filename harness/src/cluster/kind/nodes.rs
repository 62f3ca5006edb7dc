//! A kind cluster's containers: creating them, restoring them to how they were new, and removing them.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::loading::{self, images_in};
use super::services;
use crate::cluster::{Api, ClusterSpec, RunFolder, bootstrap, docker, docker::script, place_of_node, relay::Relay};
use crate::command::{Run, command};
use crate::error::{Error, Result};
use crate::model::{Json, Key, Object};
use crate::toolchain::{KindImages, docker::save};
use crate::{data, digest, files, wait, yaml};

const AUDIT_POLICY: &str = "/etc/syncproof/audit-policy.yaml";
pub const AUDIT_LOG: &str = "/var/log/syncproof/audit.jsonl";

pub struct Nodes {
    /// Also the name of the cluster's own Docker network.
    pub name: String,
    /// The control plane comes first.
    pub names: Vec<String>,
    pub image: String,
    pub restorable: bool,
    pub relay: Relay,
    _relay_command: tokio::process::Child,
    folder: RunFolder,
    /// Images that a restore leaves in place: those of the new node, and Argo CD's.
    own_images: Vec<String>,
    /// By the engine's clock, which in a VM may not be ours.
    booted: jiff::Timestamp,
}

fn count(spec: &ClusterSpec<'_>) -> usize {
    spec.scenario.options.cluster.nodes.map_or(1, usize::from)
}

/// Whether the scenario takes the one plain node, which alone can be restored.
pub fn is_stock(spec: &ClusterSpec<'_>) -> bool {
    spec.scenario.options.cluster.kind_config.is_none() && count(spec) == 1
}

/// On cgroup v2, a `docker exec` before the node's init has arranged the hierarchy can keep the kubelet from ever starting.
/// kind waits for the same lines.
fn ends_the_boot(line: &str) -> bool {
    line.contains("Reached target") && line.contains("Multi-User System") || line.contains("detected cgroup v1")
}

/// Returns when the node booted, and the images that it holds.
async fn await_boot(node: &str) -> Result<(jiff::Timestamp, Vec<String>)> {
    let booted = docker::await_line(node, ends_the_boot).await?;
    Ok((booted, wait::until("containerd on the node", || images_in(node)).await?))
}

async fn load_own_images(node: &str, images: &KindImages) -> Result<()> {
    for image in [&images.argocd, &images.redis, &images.toolbox] {
        if !images_in(node).await?.iter().any(|name| name.ends_with(&image.name)) {
            loading::import(node, image).await?;
        }
    }
    Ok(())
}

fn configuration(spec: &ClusterSpec<'_>, images: &KindImages) -> Result<Value> {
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

impl Nodes {
    pub async fn create(spec: &ClusterSpec<'_>, images: &KindImages) -> Result<Self> {
        let (folder, program) = (RunFolder::new()?, spec.toolchain.program("kind", spec.scenario.versions).await?);
        let configuration = yaml::to_string(&configuration(spec, images)?);
        let (node_image, toolbox) =
            tokio::try_join!(loading::provide(spec.toolchain, &images.node), loading::provide(spec.toolchain, &images.toolbox))?;
        let name = files::name(folder.path()).replace("-run", "");
        let control_plane = format!("{name}-control-plane");
        docker::create_network(&name, folder.path()).await?;
        let kind = || {
            let mut kind = command(&program);
            kind.env("KIND_EXPERIMENTAL_PROVIDER", "docker").env("KIND_EXPERIMENTAL_DOCKER_NETWORK", &name);
            kind
        };
        let mut create = kind();
        create.args(["create", "cluster", "--name", &name, "--image", &node_image, "--config=-", "--kubeconfig"]);
        create.arg(folder.kubeconfig());
        // kubeadm mostly waits, so the node's files, images and neighbours arrive meanwhile.
        let meanwhile = async {
            let (booted, _) = await_boot(&control_plane).await?;
            docker::write_file(&control_plane, AUDIT_POLICY, data::text("audit-policy.yaml")).await?;
            load_own_images(&control_plane, images).await?;
            Ok((booted, services::relay(&toolbox, &name, folder.path()).await?))
        };
        let (_, (booted, (relay, _relay_command))) =
            tokio::try_join!(wait::within("kind", create.bytes(configuration.as_bytes())), meanwhile)?;
        let mut nodes = Self {
            name: name.clone(),
            names: vec![control_plane],
            image: images.node.name.clone(),
            restorable: is_stock(spec),
            own_images: Vec::new(),
            booted,
            relay,
            _relay_command,
            folder,
        };
        if !nodes.restorable {
            let listed = kind().args(["get", "nodes", "--name", &name]).text().await?;
            for node in listed.lines().filter(|node| node.contains("-worker")) {
                load_own_images(node, images).await?;
                nodes.names.push(node.into());
            }
        }
        let api = nodes.api().await?;
        tokio::try_join!(nodes.adjust(&api), nodes.place(&api, spec))?;
        script(&nodes.names[0], "snapshot", &[]).await?;
        nodes.own_images = images_in(&nodes.names[0]).await?;
        Ok(nodes)
    }

    /// Changes to kind's add-ons, made once and kept by the snapshot.
    async fn adjust(&self, api: &Api) -> Result<()> {
        super::dns::adjust(api, &docker::address_of(&self.names[0]).await?).await?;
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

    /// Reboots the node onto the etcd that it had when new. No process, mount, rule or volume survives.
    pub async fn restore(&mut self, images: &KindImages) -> Result<()> {
        let node = &self.names[0];
        docker::thaw(node).await;
        docker::cli().args(["restart", "-t", "0", node]).text().await?;
        let present;
        (self.booted, present) = await_boot(node).await?;
        let foreign: Vec<_> = present.into_iter().filter(|image| !self.own_images.contains(image)).collect();
        script(node, "restore", &foreign).await?;
        load_own_images(node, images).await?;
        self.own_images = images_in(node).await?;
        Ok(())
    }

    pub async fn api(&self) -> Result<Api> {
        let api = Api::connect(&self.folder.kubeconfig()).await?;
        wait::until("the API server", || api.text(bootstrap::READY_FOR_US)).await.map(|_| api)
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
        save(image, Vec::new(), &archive).await.map(|()| archive)
    }

    pub async fn load_from_engine(&self, images: &[String]) -> Result<()> {
        for image in images {
            let archive = self.save_from_engine(image).await?;
            futures::future::try_join_all(self.names.iter().map(|node| loading::import_archive(node, &archive))).await?;
        }
        Ok(())
    }

    pub fn folder(&self) -> &RunFolder {
        &self.folder
    }

    pub fn keep(self) -> Result<()> {
        self.folder.keep()
    }

    /// A cluster that is dropped without this is abandoned, and the sweep at the end of the run removes it.
    pub async fn remove(self) -> Result<()> {
        docker::remove_cluster(&self.name).await
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_node_takes_commands_only_once_its_cgroups_are_arranged() {
        let coloured = "[\x1b[0;32m  OK  \x1b[0m] Reached target \x1b[0;1;39mmulti-user.target\x1b[0m - Multi-User System.\r";
        let lines =
            [coloured, "INFO: detected cgroup v1", "INFO: detected cgroup v2", "Reached target basic.target - Basic System."];
        assert_eq!(lines.map(super::ends_the_boot), [true, true, false, false]);
    }
}
