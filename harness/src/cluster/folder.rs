//! A private folder whose lock says that its owner is alive. Sweeping goes by that lock.

use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::{fs, io, path::Path, path::PathBuf};

use crate::error::{AtPath, Result};
use crate::{digest, files};

pub(super) const PREFIX: &str = "syncproof-run-";
const LOCK: &str = "owner.lock";
const KEPT: &str = "kept";

pub struct RunFolder {
    path: PathBuf,
    is_kept: bool,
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

/// The bytes that a socket's path has room for.
pub(super) const SOCKET_ROOM: usize = if cfg!(target_os = "linux") { 107 } else { 103 };
/// The usual `TMPDIR` of macOS has 49, which would leave too few for the name of a plugin.
const PARENT_ROOM: usize = if cfg!(target_os = "linux") { 50 } else { 30 };

/// These folders hold sockets, so a long `TMPDIR` cannot hold them.
pub(super) fn parent() -> PathBuf {
    Some(std::env::temp_dir())
        .filter(|folder| folder.is_absolute() && folder.as_os_str().len() <= PARENT_ROOM)
        .unwrap_or_else(|| "/tmp".into())
}

pub(super) fn ownership(folder: &Path) -> Ownership {
    let is_free = |lock: fs::File| lock.try_lock().is_ok();
    match fs::File::open(folder.join(LOCK)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ownership::Unclaimed,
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
        let path = parent().join(format!("{PREFIX}{}", hex::encode(digest::random::<5>())));
        fs::DirBuilder::new().mode(0o700).create(&path).at(&path)?;
        // Locked before it has its name, so that no sweep can find it free.
        let unnamed = path.join("owner.new");
        let lock = fs::File::create(&unnamed).at(&unnamed)?;
        lock.lock().and_then(|()| fs::rename(&unnamed, path.join(LOCK))).at(&unnamed)?;
        Ok(Self { path, is_kept: false, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub(super) fn kubeconfig(&self) -> PathBuf {
        self.join("kubeconfig")
    }

    pub(super) fn keep(mut self) -> Result<()> {
        self.is_kept = true;
        files::write(&self.join(KEPT), "")
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        if !self.is_kept {
            // What stays keeps its lock file, so the sweep meets it and reports the cause.
            let _ = remove(&self.path);
        }
    }
}

/// Removes a run's folder, its subfolders first. One that another sweep has taken counts as removed.
pub(super) fn remove(folder: &Path) -> io::Result<()> {
    let removal = || {
        for inner in subfolders(folder)? {
            open_up(&inner)?;
            fs::remove_dir_all(&inner)?;
        }
        fs::remove_dir_all(folder)
    };
    removal().or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// The repo-server takes all permissions off its clones, which stops every user but root.
fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    subfolders(folder)?.iter().try_for_each(|inner| open_up(inner))
}

/// Links are not followed.
fn subfolders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    Ok(entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(fs::DirEntry::path).collect())
}
