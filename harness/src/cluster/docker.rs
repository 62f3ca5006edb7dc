//! The Docker engine: networks, containers and clean-up. All of it goes through the command line, and shares no file.

use std::{path::Path, path::PathBuf, process::Stdio, time::Duration};

use serde::Deserialize;
use tokio::{io::AsyncBufReadExt, io::BufReader, process::Command};

use crate::command::{Run, last_lines};
use crate::error::{Attempt, Error, Result};
pub use crate::toolchain::docker::cli;
use crate::{data, wait};

/// kind puts this on its nodes. We put it on our containers too, so one filter finds a whole cluster.
pub const CLUSTER_LABEL: &str = "io.x-k8s.kind.cluster";
const NODE_LABEL: &str = "io.x-k8s.kind.role";
const OWNER_LABEL: &str = "syncproof.test/owner";
const HOST_LABEL: &str = "syncproof.test/host";
const MTU: &str = "com.docker.network.driver.mtu";
const THAW_PATIENCE: Duration = Duration::from_secs(10);
const ANSWER_PATIENCE: Duration = Duration::from_secs(20);

pub fn exec(container: &str) -> Command {
    let mut docker = cli();
    docker.args(["exec", "--interactive", container]);
    docker
}

/// Runs one of the embedded `kind/*.sh` on a node.
pub async fn script(node: &str, name: &str, arguments: &[String]) -> Result<()> {
    exec(node).args(["bash", "-s", "--"]).args(arguments).bytes(data::text(&format!("kind/{name}.sh")).as_bytes()).await.map(drop)
}

pub async fn write_file(container: &str, path: &str, text: &str) -> Result<()> {
    let write = r#"mkdir -p "${1%/*}" && cat >"$1.new" && mv "$1.new" "$1""#;
    exec(container).args(["sh", "-c", write, "sh", path]).bytes(text.as_bytes()).await.map(drop)
}

/// Makes a node safe to kill. One that is not running needs nothing, and a kill that fails says so itself.
pub async fn thaw(node: &str) {
    let _ = tokio::time::timeout(THAW_PATIENCE, script(node, "thaw", &[])).await;
}

/// `what` is `container`, `image` or `network`.
pub async fn inspect(what: &str, name: &str, template: &str) -> Result<String> {
    cli().args([what, "inspect", "--format", template, "--", name]).text().await
}

pub async fn has_image(name: &str) -> bool {
    inspect("image", name, "{{.Id}}").await.is_ok()
}

pub async fn address_of(container: &str) -> Result<String> {
    let addresses = inspect("container", container, "{{range .NetworkSettings.Networks}}{{.IPAddress}} {{end}}").await?;
    addresses
        .split_whitespace()
        .next()
        .map(Into::into)
        .ok_or_else(|| Error::action(format!("reach {container}"), "it has no address"))
}

/// Waits for a container to start, and then to print a line that passes `test`. Returns when it started, by the engine's clock.
pub async fn await_line(container: &str, test: impl Fn(&str) -> bool) -> Result<jiff::Timestamp> {
    let started = wait::until(container, || async {
        let time = inspect("container", container, "{{.State.StartedAt}}").await?;
        let time = time.parse::<jiff::Timestamp>().attempt("read when a container started")?;
        wait::require(time > jiff::Timestamp::UNIX_EPOCH, "it is only created").map(|()| time)
    })
    .await?;
    let action = format!("follow the log of {container}");
    let (reader, writer) = std::io::pipe().attempt(&action)?;
    let _following = cli()
        .args(["logs", "--follow", "--since", &started.to_string(), container])
        .stdout(writer.try_clone().attempt(&action)?)
        .stderr(Stdio::from(writer))
        .spawn()
        .attempt(&action)?;
    let reader = tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into()).attempt(&action)?;
    wait::within(container, async {
        let (mut lines, mut seen) = (BufReader::new(reader).split(b'\n'), String::new());
        while let Some(line) = lines.next_segment().await.attempt(&action)? {
            let line = String::from_utf8_lossy(&line);
            if test(&line) {
                return Ok(started);
            }
            seen += &format!("{}\n", line.trim_end());
        }
        Err(Error::Stopped { what: container.into(), detail: last_lines(&seen, 5) })
    })
    .await
}

pub async fn create_network(name: &str, owner: &Path) -> Result<()> {
    // Behind a VPN the default bridge is given a smaller MTU, which other networks do not inherit. kind copies it too.
    let mtu = inspect("network", "bridge", &format!("{{{{index .Options \"{MTU}\"}}}}")).await;
    let mtu = mtu.ok().and_then(|mtu| mtu.parse::<u32>().ok()).map(|mtu| format!("--opt={MTU}={mtu}"));
    let labels = [format!("--label={OWNER_LABEL}={}", owner.display()), format!("--label={HOST_LABEL}={}", hostname())];
    cli().args(["network", "create"]).args(labels).args(mtu).arg(name).text().await.map(drop)
}

pub async fn remove_container(name: &str) -> Result<()> {
    // Two sweeps may meet the same container, and its network cannot go before it has.
    let removal = wait::until("another removal of the container", || async {
        match cli().args(["rm", "--force", "--volumes", name]).text().await {
            Err(error) if error.to_string().contains("already in progress") => Err(error),
            outcome => Ok(outcome),
        }
    });
    unless_gone(removal.await?)
}

pub async fn remove_cluster(name: &str) -> Result<()> {
    let format = format!("{{{{.ID}}}} {{{{.Label \"{NODE_LABEL}\"}}}}");
    let listed =
        cli().args(["ps", "--all", "--format", &format, &format!("--filter=label={CLUSTER_LABEL}={name}")]).text().await?;
    let remove = async |line: &str| {
        let (container, role) = line.split_once(' ').unwrap_or((line, ""));
        if !role.is_empty() {
            thaw(container).await;
        }
        remove_container(container).await
    };
    futures::future::try_join_all(listed.lines().map(remove)).await?;
    unless_gone(cli().args(["network", "rm", name]).text().await)
}

fn unless_gone(outcome: Result<String>) -> Result<()> {
    let is_gone = |output: &str| ["no such", "not found"].iter().any(|words| output.to_lowercase().contains(words));
    match outcome {
        Err(Error::Command { output, .. }) if is_gone(&output) => Ok(()),
        other => other.map(drop),
    }
}

fn hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// An engine that has answered, and what it said of itself.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Engine {
    pub server_version: String,
    pub cgroup_version: String,
    pub operating_system: String,
    #[serde(rename = "OSType")]
    os_type: String,
    #[serde(rename = "NCPU")]
    pub cores: usize,
    #[serde(rename = "MemTotal")]
    pub bytes: usize,
    security_options: Option<Vec<String>>,
    server_errors: Option<Vec<String>>,
}

impl Engine {
    pub async fn connect() -> Result<Self> {
        let answer = tokio::time::timeout(ANSWER_PATIENCE, cli().args(["info", "--format", "{{json .}}"]).text()).await;
        let cause = match answer {
            Ok(Ok(text)) => match Self::read(&text) {
                Ok(engine) => return Ok(engine),
                Err(cause) => cause,
            },
            Ok(Err(Error::NotStarted { .. })) => "the docker command is not on PATH".into(),
            Ok(Err(Error::Command { output, .. })) => last_lines(&output, 1),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {} s", ANSWER_PATIENCE.as_secs()),
        };
        Err(Error::input(format!(
            "kind needs Docker, which does not answer ({cause}); start Docker, choose its context or set DOCKER_HOST, or use --provider local"
        )))
    }

    fn read(info: &str) -> Result<Self, String> {
        let engine: Self = serde_json::from_str(info).map_err(|error| error.to_string())?;
        match (&engine.server_errors, engine.os_type.as_str()) {
            (Some(errors), _) if !errors.is_empty() => Err(errors.join("; ")),
            (_, "linux") => Ok(engine),
            (_, "") => {
                Err("`docker` is another program; for Podman, use Docker's own with DOCKER_HOST at Podman's socket".into())
            }
            (_, system) => Err(format!("it runs {system} containers")),
        }
    }

    pub fn is_rootless(&self) -> bool {
        self.security_options.iter().flatten().any(|option| option.contains("rootless"))
    }

    /// The clusters that this host's harnesses made, each with its owner's folder.
    pub async fn clusters(&self) -> Result<Vec<(String, PathBuf)>> {
        let format = format!("{{{{.Name}}}} {{{{.Label \"{OWNER_LABEL}\"}}}}");
        let filter = format!("--filter=label={HOST_LABEL}={}", hostname());
        let listed = cli().args(["network", "ls", "--format", &format, &filter]).text().await?;
        Ok(listed.lines().filter_map(|line| line.split_once(' ')).map(|(name, owner)| (name.into(), owner.into())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::Engine;

    #[test]
    fn only_an_engine_for_linux_containers_counts_as_an_answer() {
        let rootless = r#"{"OSType": "linux", "NCPU": 4, "SecurityOptions": ["name=seccomp", "name=rootless"]}"#;
        assert!(Engine::read(rootless).is_ok_and(|engine| engine.is_rootless() && engine.cores == 4));
        let cause = |info: &str| Engine::read(info).err().unwrap();
        assert_eq!(cause(r#"{"OSType": "", "SecurityOptions": null, "ServerErrors": ["Cannot connect"]}"#), "Cannot connect");
        assert_eq!(cause(r#"{"OSType": "windows"}"#), "it runs windows containers");
        assert!(cause(r#"{"host": {"os": "linux"}}"#).contains("Podman's socket"));
    }
}
