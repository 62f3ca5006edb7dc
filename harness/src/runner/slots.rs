//! Keeps scenarios from starving each other, also across processes, as under cargo-nextest.

use std::{fs::File, path::Path, path::PathBuf, time::Duration};

use crate::cluster::{self, Profile};
use crate::error::Result;
use crate::files;
use crate::model::Provider;

/// How many scenarios this machine's cores and free memory can carry at once.
pub fn default_jobs(provider: Provider) -> usize {
    let Profile { cores: cores_each, mebibytes: mebibytes_each, .. } = cluster::profile(provider);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let memory = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let free =
        memory.lines().find_map(|line| line.strip_prefix("MemAvailable:")?.split_whitespace().next()?.parse::<usize>().ok());
    (cores / cores_each).min(free.map_or(usize::MAX, |kibibytes| kibibytes / 1024 / mebibytes_each)).max(1)
}

/// Holds one of `jobs` slots until the file is dropped. Each holder is itself bound by deadlines.
pub async fn take(cache: &Path, provider: Provider, jobs: usize) -> Result<File> {
    let lock = |name: String| cache.join("locks").join(format!("slot-{provider}-{name}"));
    // Without a place in line, a long run would take each slot again the moment it let go.
    let _next_in_line = lock_any(&[lock("line".into())]).await?;
    lock_any(&(0..jobs).map(|slot| lock(slot.to_string())).collect::<Vec<_>>()).await
}

/// Polls, because no call waits for any one of several file locks.
async fn lock_any(paths: &[PathBuf]) -> Result<File> {
    let mut turns = tokio::time::interval(Duration::from_millis(100));
    loop {
        turns.tick().await;
        if let Some(held) = paths.iter().find_map(|path| files::try_lock(path).transpose()) {
            return held;
        }
    }
}
