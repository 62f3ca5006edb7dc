//! Removes what a killed harness left behind, and nothing else.

use std::{fs, io::Write, os::unix::fs::OpenOptionsExt};

use super::docker::Engine;
use super::folder::{self, Ownership};
use crate::error::{AtPath, Result};
use crate::files;

/// Returns the names of what was removed. `kept` includes the clusters that `--keep` left.
pub async fn sweep(engine: Option<&Engine>, kept: bool) -> Result<Vec<String>> {
    let is_litter = |folder: &std::path::Path| match folder::ownership(folder) {
        Ownership::InUse => false,
        Ownership::Kept => kept,
        Ownership::Abandoned => true,
    };
    let mut removed = Vec::new();
    if let Some(engine) = engine {
        for (name, _) in engine.clusters().await?.into_iter().filter(|(_, owner)| is_litter(owner)) {
            engine.remove_cluster(&name).await?;
            removed.push(format!("the kind cluster {name}"));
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
        match fs::OpenOptions::new().write(true).custom_flags(flags).open(path.join(super::local::STOP_PIPE)) {
            Ok(mut pipe) => pipe.write_all(b"stop\n").at(&path)?,
            // Another sweep may be removing it at this moment.
            Err(_) => fs::remove_dir_all(&path)
                .or_else(|error| if error.kind() == std::io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
                .at(&path)?,
        }
        removed.push(path.display().to_string());
    }
    Ok(removed)
}
