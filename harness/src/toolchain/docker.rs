//! Docker's command line. It finds the engine as kind does: by `DOCKER_HOST`, or by the context.

use std::{fs::File, path::Path, process::Stdio};

use tokio::{process::Command, sync::OnceCell};

use super::archive;
use crate::command::{Run, command};
use crate::error::{AtPath, Result};
use crate::files;

pub fn cli() -> Command {
    command("docker")
}

/// As images spell it. An engine in a VM may have another than this machine. Without an engine, it is this machine's.
pub async fn architecture() -> &'static str {
    static FOUND: OnceCell<String> = OnceCell::const_new();
    let own = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    FOUND.get_or_init(async || cli().args(["version", "--format", "{{.Server.Arch}}"]).text().await.unwrap_or(own.into())).await
}

/// Writes an image of the engine's to `target`, in the one form that every loader takes. Empty `tags` keep its own.
pub async fn save(image: &str, tags: Vec<String>, target: &Path) -> Result<()> {
    // By way of standard output, because a confined command line, such as Snap's, cannot see our folders.
    let saved = Stdio::from(File::create(target).at(target)?);
    cli().args(["save", "--", image]).write_to(&[], saved).await?;
    let target = target.to_owned();
    files::blocking(move || archive::flatten(&target, tags)).await
}
