//! Removes what a killed harness left behind, and nothing else.

use std::{fs, io::Write, os::unix::fs::OpenOptionsExt};

use super::docker::{self, Engine};
use super::folder::{self, Ownership};
use crate::error::{AtPath, Result};
use crate::files;

/// Returns, for each leftover, its name or why it stays. `kept` includes the clusters that `--keep` left.
pub async fn sweep(engine: Option<&Engine>, kept: bool) -> Result<Vec<Result<String>>> {
    let is_litter = |folder: &std::path::Path| match folder::ownership(folder) {
        Ownership::InUse | Ownership::Unclaimed => false,
        Ownership::Kept => kept,
        Ownership::Abandoned => true,
    };
    let mut removals = Vec::new();
    if let Some(engine) = engine {
        for (name, owner) in engine.clusters().await? {
            // A cluster is made after its owner's lock, so one without a lock has outlived its folder.
            let is_orphan = folder::ownership(&owner) == Ownership::Unclaimed;
            if is_orphan || is_litter(&owner) {
                removals.push(docker::remove_cluster(&name).await.map(|()| format!("the kind cluster {name}")));
            }
            if is_orphan {
                remove_empty_mount_points(&owner);
            }
        }
    }
    let is_ours = |path: &std::path::PathBuf| {
        use std::os::unix::fs::MetadataExt;
        let is_own_folder = |found: fs::Metadata| found.is_dir() && found.uid() == rustix::process::getuid().as_raw();
        files::name(path).starts_with(folder::PREFIX) && path.symlink_metadata().is_ok_and(is_own_folder)
    };
    for path in files::list(&folder::parent())?.into_iter().filter(|path| is_ours(path) && is_litter(path)) {
        // A kept local cluster's supervisor listens here, and ends its own processes.
        let flags = rustix::fs::OFlags::NONBLOCK.bits() as i32;
        let removal = match fs::OpenOptions::new().write(true).custom_flags(flags).open(path.join(super::local::STOP_PIPE)) {
            Ok(mut pipe) => pipe.write_all(b"stop\n"),
            Err(_) => folder::remove(&path),
        };
        removals.push(removal.at(&path).map(|()| path.display().to_string()));
    }
    Ok(removals)
}

/// Docker leaves these when it restarts an older release's cluster, which mounts a folder that is gone. They may be root's, and hold nothing.
fn remove_empty_mount_points(folder: &std::path::Path) {
    for empty in files::list(folder).unwrap_or_default().iter().map(|inner| inner.as_path()).chain([folder]) {
        let _ = fs::remove_dir(empty);
    }
}
