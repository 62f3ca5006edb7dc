//! Keeps scenarios from starving each other, also across processes, as under cargo-nextest.

use std::{fs::File, path::Path, time::Duration};

use crate::error::Result;
use crate::files;
use crate::scenario::Provider;

/// How many scenarios this machine's cores and free memory can carry at once.
pub fn default_jobs(provider: Provider) -> usize {
    let (cores_each, mebibytes_each) = match provider {
        Provider::Kind => (2, 3_000),
        Provider::Local => (1, 1_500),
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let memory = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let free =
        memory.lines().find_map(|line| line.strip_prefix("MemAvailable:")?.split_whitespace().next()?.parse::<usize>().ok());
    (cores / cores_each).min(free.map_or(usize::MAX, |kibibytes| kibibytes / 1024 / mebibytes_each)).max(1)
}

/// Holds one of `jobs` slots until the file is dropped. Each holder is itself bound by deadlines.
pub async fn take(cache: &Path, provider: Provider, jobs: usize) -> Result<File> {
    // No call waits for any one of several file locks.
    let mut turns = tokio::time::interval(Duration::from_millis(100));
    loop {
        turns.tick().await;
        for slot in 0..jobs {
            if let Some(held) = files::try_lock(&cache.join("locks").join(format!("slot-{provider}-{slot}")))? {
                return Ok(held);
            }
        }
    }
}
