//! The Docker engine: networks, images and clean-up.

use std::{collections::HashMap, path::Path, path::PathBuf, time::Duration};

use bollard::models::{ContainerConfig, NetworkCreateRequest};
use bollard::query_parameters as query;
use futures::TryStreamExt;
use tokio::process::Command;

use crate::command::Run;
use crate::error::{AtPath, Attempt, Error, Result};
pub use crate::toolchain::docker::{cli, host};
use crate::toolchain::{Image, Toolchain};
use crate::{data, files, wait};

/// kind puts this on its nodes. We put it on our containers too, so one filter finds a whole cluster.
pub const CLUSTER_LABEL: &str = "io.x-k8s.kind.cluster";
const NODE_LABEL: &str = "io.x-k8s.kind.role";
const OWNER_LABEL: &str = "syncproof.test/owner";
const HOST_LABEL: &str = "syncproof.test/host";
const THAW_PATIENCE: Duration = Duration::from_secs(10);

pub fn exec(container: &str) -> Command {
    let mut docker = cli();
    docker.args(["exec", "--interactive", container]);
    docker
}

/// Runs one of the embedded `kind/*.sh` on a node.
pub async fn script(node: &str, name: &str, arguments: &[String]) -> Result<()> {
    exec(node).args(["bash", "-s", "--"]).args(arguments).bytes(data::text(&format!("kind/{name}.sh")).as_bytes()).await.map(drop)
}

/// Makes a node safe to kill. One that is not running needs nothing, and a kill that fails says so itself.
pub async fn thaw(node: &str) {
    let _ = tokio::time::timeout(THAW_PATIENCE, script(node, "thaw", &[])).await;
}

/// Feeds an image archive to the containerd in `container`.
pub async fn import_into(container: &str, archive: &Path) -> Result<()> {
    let import = ["ctr", "--namespace=k8s.io", "images", "import", "--all-platforms", "-"];
    let imported = exec(container).args(import).bytes_from(std::fs::File::open(archive).at(archive)?).await;
    imported.map(drop).attempt(format!("load {} into {container}", archive.display()))
}

fn hostname() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

fn label_filter(name: &str, value: &str) -> HashMap<String, Vec<String>> {
    [("label".into(), vec![format!("{name}={value}")])].into()
}

fn already_gone(outcome: Result<(), bollard::errors::Error>) -> Result<(), bollard::errors::Error> {
    match outcome {
        Err(bollard::errors::Error::DockerResponseServerError { status_code: 404 | 409, .. }) => Ok(()),
        other => other,
    }
}

#[derive(Clone)]
pub struct Engine(pub bollard::Docker);

impl Engine {
    pub async fn connect() -> Result<Self> {
        let connect = async { bollard::Docker::connect_with_host(&host())?.negotiate_version().await };
        let cause = match tokio::time::timeout(Duration::from_secs(5), connect).await {
            Ok(Ok(docker)) if cli().arg("--version").text().await.is_ok() => {
                return Ok(Self(docker.with_timeout(wait::patience())));
            }
            Ok(Ok(_)) => "the docker command is not on PATH".into(),
            Ok(Err(error)) => crate::error::with_causes(&error),
            Err(_) => "no answer in 5 s".into(),
        };
        Err(Error::input(format!(
            "kind needs Docker, and {} does not answer ({cause}); start Docker, set DOCKER_HOST, or use --provider local",
            host()
        )))
    }

    pub async fn create_network(&self, name: &str, owner: &Path) -> Result<()> {
        let labels = [(OWNER_LABEL.into(), owner.display().to_string()), (HOST_LABEL.into(), hostname())];
        let request = NetworkCreateRequest { name: name.into(), labels: Some(labels.into()), ..Default::default() };
        self.0.create_network(request).await.map(drop).attempt(format!("create the network {name}"))
    }

    /// The clusters that this host's harnesses made, each with its owner's folder.
    pub async fn clusters(&self) -> Result<Vec<(String, PathBuf)>> {
        let options = query::ListNetworksOptions { filters: Some(label_filter(HOST_LABEL, &hostname())) };
        let networks = self.0.list_networks(Some(options)).await.attempt("list Docker networks")?;
        Ok(networks.into_iter().filter_map(|network| Some((network.name?, network.labels?.get(OWNER_LABEL)?.into()))).collect())
    }

    pub async fn remove_container(&self, name: &str) -> Result<()> {
        let options = query::RemoveContainerOptions { force: true, v: true, ..Default::default() };
        // Two sweeps may meet the same container, and its network cannot go before it has.
        let removal = wait::until("another removal of the container", || async {
            match self.0.remove_container(name, Some(options.clone())).await {
                Err(bollard::errors::Error::DockerResponseServerError { status_code: 409, message }) => {
                    Err(Error::action(format!("remove the container {name}"), message))
                }
                outcome => Ok(outcome),
            }
        });
        already_gone(removal.await?).attempt(format!("remove the container {name}"))
    }

    pub async fn remove_cluster(&self, name: &str) -> Result<()> {
        let options =
            query::ListContainersOptions { all: true, filters: Some(label_filter(CLUSTER_LABEL, name)), ..Default::default() };
        let containers = self.0.list_containers(Some(options)).await.attempt("list containers")?;
        let nodes = containers.iter().filter(|container| container.labels.iter().any(|labels| labels.contains_key(NODE_LABEL)));
        futures::future::join_all(nodes.filter_map(|node| node.id.as_deref()).map(thaw)).await;
        futures::future::try_join_all(
            containers.iter().filter_map(|container| container.id.as_deref()).map(|id| self.remove_container(id)),
        )
        .await?;
        already_gone(self.0.remove_network(name).await).attempt(format!("remove the network {name}"))
    }

    pub async fn address_of(&self, container: &str) -> Result<String> {
        let details = self.0.inspect_container(container, None).await.attempt(format!("inspect {container}"))?;
        let address = details.network_settings.and_then(|settings| settings.networks?.into_values().next()?.ip_address);
        address
            .filter(|address| !address.is_empty())
            .ok_or_else(|| Error::action(format!("reach {container}"), "it has no address"))
    }

    /// Makes sure that the engine has the image, and returns the name to run.
    pub async fn provide(&self, toolchain: &Toolchain, image: &Image) -> Result<String> {
        let name = if image.preload.is_empty() { image.name.clone() } else { format!("{}-loaded", image.name) };
        let _lock = files::lock(toolchain.cache.join("locks").join(format!("engine-{}", files::name(&image.archive)))).await?;
        if self.0.inspect_image(&name).await.is_err() {
            tracing::info!(image = image.name, "loading into Docker");
            let file = tokio::fs::File::open(&image.archive).await.at(&image.archive)?;
            let stream = tokio_util::io::ReaderStream::with_capacity(file, 1 << 20);
            let loading =
                self.0.import_image_stream(query::ImportImageOptions { quiet: true, ..Default::default() }, stream, None);
            loading
                .try_collect::<Vec<_>>()
                .await
                .attempt(format!("load {} (delete it to have it made again)", image.archive.display()))?;
            if !image.preload.is_empty() {
                self.preload(image, &name).await?;
            }
        }
        Ok(name)
    }

    /// Unpacks pod images inside a node image once, so that no cluster has to.
    async fn preload(&self, node: &Image, name: &str) -> Result<()> {
        let builder = format!("syncproof-preload-{}", crate::digest::short(name));
        self.remove_container(&builder).await?;
        let options = ["--detach", "--privileged", "--network=none", "--entrypoint=containerd"];
        cli().arg("run").args(options).args(["--name", &builder, &node.name]).text().await?;
        let outcome = self.fill_and_commit(&builder, node, name).await;
        self.remove_container(&builder).await.and(outcome)
    }

    async fn fill_and_commit(&self, builder: &str, node: &Image, name: &str) -> Result<()> {
        wait::until("containerd in the node image", || async { exec(builder).args(["ctr", "version"]).text().await }).await?;
        for image in &node.preload {
            import_into(builder, &image.archive).await?;
        }
        // The unpacked layers are all that a pod needs; their archives would double what each cluster copies.
        let discard = "find /var/lib/containerd/*.content -type f -size +1M -printf 'sha256:%f\\n' -delete \
                       | xargs ctr -n k8s.io content delete";
        exec(builder).args(["sh", "-c", discard]).text().await?;
        self.0.stop_container(builder, None).await.attempt("stop the node image's builder")?;
        let original = self.0.inspect_image(&node.name).await.attempt("inspect the node image")?;
        let config = ContainerConfig { entrypoint: original.config.and_then(|config| config.entrypoint), ..Default::default() };
        let (repo, tag) = name.rsplit_once(':').map(|(repo, tag)| (repo.into(), tag.into())).unzip();
        let options = query::CommitContainerOptions { container: Some(builder.into()), repo, tag, ..Default::default() };
        self.0.commit_container(options, config).await.map(drop).attempt("commit the node image")
    }
}
