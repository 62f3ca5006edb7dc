//! A kind cluster's containers: creating them, restoring them to how they were new, and removing them.

use std::path::{Path, PathBuf};

use serde_json::json;
use tokio::process::Command;

use super::loading::{self, images_in};
use super::{configuration, services};
use crate::cluster::{Api, ClusterSpec, RunFolder, bootstrap, docker, docker::script, place_of_node, relay::Relay};
use crate::command::{Run, command};
use crate::error::Result;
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
    image: String,
    pub restorable: bool,
    /// Those of Argo CD, which a restore brings back.
    pub definitions: Vec<Object>,
    pub relay: Relay,
    _relay_command: tokio::process::Child,
    folder: RunFolder,
    /// Images that a restore leaves in place: those of the new node, and Argo CD's.
    own_images: Vec<String>,
    /// By the engine's clock, which in a VM may not be ours.
    booted: jiff::Timestamp,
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
    let mut present = images_in(node).await?;
    for image in [&images.argocd, &images.redis, &images.toolbox] {
        if !present.iter().any(|name| name.ends_with(&image.name)) {
            loading::import(node, image).await?;
            present.push(image.name.clone());
        }
    }
    Ok(())
}

/// Does what needs only an API server, which answers seconds before kind has finished.
async fn prepare_early(export: &mut Command, node: &str, kubeconfig: &Path, definitions: &[Object]) -> Result<()> {
    let has_keys = "until [ -e /etc/kubernetes/manifests/kube-apiserver.yaml ]; do sleep 0.1; done";
    wait::within("kubeadm", docker::exec(node).args(["sh", "-c", has_keys]).text()).await?;
    export.arg(kubeconfig).text().await?;
    let api = Api::connect(kubeconfig).await?;
    // The first thing that kubeadm writes once it has given the administrator its rights.
    wait::until("the API server", || api.text("/api/v1/namespaces/kube-system/configmaps/kubeadm-config")).await?;
    api.discover().await?;
    let address = docker::address_of(node).await?;
    tokio::try_join!(bootstrap::define(&api, definitions), super::dns::adjust(&api, &address)).map(drop)
}

impl Nodes {
    pub async fn create(spec: &ClusterSpec<'_>, images: &KindImages) -> Result<Self> {
        let (folder, program) = (RunFolder::new()?, spec.toolchain.program("kind", spec.scenario.versions).await?);
        let configuration = yaml::to_string(&configuration::of(spec, images)?);
        let (node_image, toolbox) =
            tokio::try_join!(loading::provide_node(spec.toolchain, images), loading::provide(spec.toolchain, &images.toolbox))?;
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
            tokio::try_join!(
                docker::write_file(&control_plane, AUDIT_POLICY, data::text("audit-policy.yaml")),
                script(&control_plane, "tune", &[])
            )?;
            // A file of its own, because kind refuses one that another is writing.
            let (mut export, kubeconfig) = (kind(), folder.join("early-kubeconfig"));
            export.args(["export", "kubeconfig", "--name", &name, "--kubeconfig"]);
            let (relay, (), ()) = tokio::try_join!(
                services::relay(&toolbox, &name, folder.path()),
                load_own_images(&control_plane, images),
                prepare_early(&mut export, &control_plane, &kubeconfig, &spec.argocd.definitions)
            )?;
            Ok((booted, relay))
        };
        let (_, (booted, (relay, _relay_command))) =
            tokio::try_join!(wait::within("kind", create.bytes(configuration.as_bytes())), meanwhile)?;
        let mut nodes = Self {
            name: name.clone(),
            names: vec![control_plane],
            image: images.node.name.clone(),
            restorable: configuration::is_stock(spec),
            definitions: spec.argocd.definitions.clone(),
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
        // The storage stand-in brings its own class of this name.
        let class = Key::new("storage.k8s.io", "StorageClass", "", "standard");
        tokio::try_join!(api.delete(&class, json!({})), nodes.place(&api, spec))?;
        ((), nodes.own_images) = tokio::try_join!(script(&nodes.names[0], "snapshot", &[]), images_in(&nodes.names[0]))?;
        Ok(nodes)
    }

    /// Whether a restore gives the scenario what a new cluster would. Another release's definitions are applied over ours.
    pub fn can_serve(&self, spec: &ClusterSpec<'_>, images: &KindImages) -> bool {
        let is_wanted = |stored: &Object| spec.argocd.definitions.iter().any(|crd| crd.name() == stored.name());
        self.image == images.node.name && self.definitions.iter().all(is_wanted)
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
