//! Keeps scenarios from starving each other, also across processes, as under cargo-nextest.

use std::{fs::File, path::Path, path::PathBuf, time::Duration};

use crate::cluster;
use crate::error::Result;
use crate::files;
use crate::model::Provider;

/// How many scenarios this machine's cores and free memory can carry at once.
pub fn default_jobs(provider: Provider) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    cluster::profile(provider).how_many_fit(cores, free_kibibytes().map_or(usize::MAX, |kibibytes| kibibytes / 1024))
}

fn free_kibibytes() -> Option<usize> {
    if cfg!(target_os = "macos") {
        // It fills free memory with caches and has no figure for what it could give back, so half of it all counts.
        let total = std::process::Command::new("/usr/sbin/sysctl").args(["-n", "hw.memsize"]).output().ok()?;
        return String::from_utf8_lossy(&total.stdout).trim().parse::<usize>().ok().map(|bytes| bytes / 1024 / 2);
    }
    let memory = std::fs::read_to_string("/proc/meminfo").ok()?;
    memory.lines().find_map(|line| line.strip_prefix("MemAvailable:")?.split_whitespace().next()?.parse().ok())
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
