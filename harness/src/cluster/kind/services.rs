//! The containers beside a cluster's nodes: the relay to our sources, and the image registry.

use std::{path::Path, process::Stdio};

use tokio::process::{Child, Command};

use crate::cluster::docker::{self, CLUSTER_LABEL};
use crate::cluster::relay::{self, Relay};
use crate::command::{Run, last_lines};
use crate::error::{Attempt, Error, Result};

pub const REGISTRY_PORT: u16 = 5000;

fn run(cluster: &str, name: &str) -> Command {
    let mut docker = docker::cli();
    docker.args(["run", "--pull=never", "--name", name, "--network", cluster, &format!("--label={CLUSTER_LABEL}={cluster}")]);
    docker
}

/// The container ends when the returned command does, however the harness ends.
pub async fn relay(toolbox: &str, cluster: &str, folder: &Path) -> Result<(Relay, Child)> {
    let name = format!("{cluster}-git");
    let mut docker = run(cluster, &name);
    // Its output is the traffic itself, which no log may keep.
    docker.args(["--interactive", "--log-driver=none", toolbox]).args(relay::command()).process_group(0);
    let spawned = docker.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.attempt("start the relay")?;
    let streams = child.stdin.take().zip(child.stdout.take());
    let (input, output) = streams.ok_or_else(|| Error::action("start the relay", "it has no streams"))?;
    match Relay::open(input, output, folder, docker::address_of(&name)).await {
        Ok(relay) => Ok((relay, child)),
        Err(error) => {
            let _ = child.start_kill();
            let complaint = child.wait_with_output().await.map(|output| output.stderr).unwrap_or_default();
            Err(Error::action(format!("run {name}"), format!("{error}\n{}", last_lines(&String::from_utf8_lossy(&complaint), 3))))
        }
    }
}

pub struct Registry {
    pub name: String,
    /// On loopback, for pushing.
    pub address: String,
}

impl Registry {
    pub async fn start(image: &str, cluster: &str) -> Result<Self> {
        let name = format!("{cluster}-registry");
        run(cluster, &name).args(["--detach", &format!("--publish=127.0.0.1::{REGISTRY_PORT}"), image]).text().await?;
        docker::await_line(&name, |line| line.contains("listening on")).await?;
        let address = docker::cli().args(["port", &name, &format!("{REGISTRY_PORT}/tcp")]).text().await?;
        // An engine in a VM forwards the port a moment after it has published it.
        crate::wait::until("the registry's port", || async { tokio::net::TcpStream::connect(&address).await.attempt("connect") })
            .await?;
        Ok(Self { name, address })
    }
}
