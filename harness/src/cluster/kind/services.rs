//! The containers beside a cluster's nodes: the Git and chart endpoint, and the image registry.

use std::path::Path;

use bollard::models::PortBinding;
use testcontainers::core::{IntoContainerPort, Mount, WaitFor};
use testcontainers::{ContainerAsync, ContainerRequest, GenericImage, ImageExt, runners::AsyncRunner};

use crate::cluster::docker::CLUSTER_LABEL;
use crate::error::{Attempt, Result};

pub const RELAY_PORT: u16 = 3128;
pub const REGISTRY_PORT: u16 = 5000;
pub const SOCKET: &str = "sources.sock";

pub struct Service {
    pub name: String,
    container: ContainerAsync<GenericImage>,
}

fn request(image: &str, cluster: &str, name: &str, ready: &str) -> ContainerRequest<GenericImage> {
    let (repository, tag) = image.rsplit_once(':').unwrap_or((image, "latest"));
    let image = GenericImage::new(repository, tag).with_wait_for(WaitFor::message_on_stderr(ready));
    image
        .with_container_name(name)
        .with_network(cluster)
        .with_label(CLUSTER_LABEL, cluster)
        .with_startup_timeout(crate::wait::patience())
}

impl Service {
    /// Where pods fetch Git and charts. It relays to the harness's socket in `sockets`, so the
    /// harness listens on no network and no host firewall is in the way.
    pub async fn git(toolbox: &str, cluster: &str, sockets: &Path) -> Result<Self> {
        let name = format!("{cluster}-git");
        let relay = [
            "socat",
            "-d",
            "-d",
            "-t",
            "60",
            &format!("TCP-LISTEN:{RELAY_PORT},fork,reuseaddr,backlog=256"),
            &format!("UNIX-CONNECT:/sockets/{SOCKET}"),
        ];
        let request = request(toolbox, cluster, &name, "listening on")
            .with_cmd(relay)
            .with_mount(Mount::bind_mount(sockets.display().to_string(), "/sockets"));
        Ok(Self { container: request.start().await.attempt("start the Git container")?, name })
    }

    /// Returns the loopback port for pushing, too.
    pub async fn registry(image: &str, cluster: &str) -> Result<(Self, u16)> {
        let name = format!("{cluster}-registry");
        let request = request(image, cluster, &name, "listening on")
            .with_mapped_port(0, REGISTRY_PORT.tcp())
            .with_host_config_modifier(|host| {
                let loopback = PortBinding { host_ip: Some("127.0.0.1".into()), host_port: None };
                host.port_bindings = Some([(format!("{REGISTRY_PORT}/tcp"), Some(vec![loopback]))].into());
            });
        let container = request.start().await.attempt("start the registry container")?;
        let port = container.get_host_port_ipv4(REGISTRY_PORT).await.attempt("find the registry's port")?;
        Ok((Self { name, container }, port))
    }

    pub async fn remove(self) -> Result<()> {
        self.container.rm().await.attempt(format!("remove {}", self.name))
    }
}
