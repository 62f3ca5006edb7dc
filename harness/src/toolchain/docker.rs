//! Docker's command line.

use tokio::process::Command;

use crate::command::command;

/// The libraries do not know Docker contexts, so the command line is held to the engine that they use.
pub fn host() -> String {
    std::env::var("DOCKER_HOST").ok().filter(|host| !host.is_empty()).unwrap_or_else(|| "unix:///var/run/docker.sock".into())
}

pub fn cli() -> Command {
    let mut docker = command("docker");
    docker.env("DOCKER_HOST", host()).env_remove("DOCKER_CONTEXT");
    docker
}
