//! A private folder whose lock says that its owner is alive. Sweeping goes by that lock.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, path::PathBuf};

use crate::error::{AtPath, Result};
use crate::{digest, files};

pub(super) const PREFIX: &str = "syncproof-run-";
const LOCK: &str = "owner.lock";
const KEPT: &str = "kept";

pub struct RunFolder {
    folder: tempfile::TempDir,
    _lock: fs::File,
}

#[derive(PartialEq)]
pub(super) enum Ownership {
    InUse,
    Kept,
    Abandoned,
    /// It has no lock: it is a moment old, or gone, or Docker has made it anew for a mount.
    Unclaimed,
}

/// A socket's path has room for 107 bytes, so a long `TMPDIR` cannot hold these folders.
pub(super) fn parent() -> PathBuf {
    Some(std::env::temp_dir())
        .filter(|folder| folder.is_absolute() && folder.as_os_str().len() <= 50)
        .unwrap_or_else(|| "/tmp".into())
}

pub(super) fn ownership(folder: &Path) -> Ownership {
    let is_free = |lock: fs::File| lock.try_lock().is_ok();
    match fs::File::open(folder.join(LOCK)) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ownership::Unclaimed,
        // Another user's.
        Err(_) => Ownership::InUse,
        Ok(lock) => match is_free(lock) {
            false => Ownership::InUse,
            true if folder.join(KEPT).exists() => Ownership::Kept,
            true => Ownership::Abandoned,
        },
    }
}

impl RunFolder {
    pub fn new() -> Result<Self> {
        let name = format!("{PREFIX}{}", hex::encode(digest::random::<5>()));
        let mut builder = tempfile::Builder::new();
        let folder = builder
            .prefix(&name)
            .rand_bytes(0)
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent())
            .at(parent())?;
        // Locked before it has its name, so that no sweep can find it free.
        let unnamed = folder.path().join("owner.new");
        let lock = fs::File::create(&unnamed).at(&unnamed)?;
        lock.lock().and_then(|()| fs::rename(&unnamed, folder.path().join(LOCK))).at(&unnamed)?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub(super) fn kubeconfig(&self) -> PathBuf {
        self.join("kubeconfig")
    }

    pub(super) fn keep(mut self) -> Result<()> {
        self.folder.disable_cleanup(true);
        files::write(&self.join(KEPT), "")
    }
}
