//! `syncproof doctor`: what this machine has and lacks, for each provider.

use std::path::Path;

use crate::cluster::docker::Engine;
use crate::command::{Run, command};
use crate::error::Result;
use crate::model::Provider;
use crate::runner::default_jobs;
use crate::toolchain::{Toolchain, check_local, check_platform};

const GIB: u64 = 1 << 30;

/// What was found, or what is wrong and how to mend it.
type Diagnosis = std::result::Result<String, String>;

async fn program(name: &str, argument: &str, package: &str) -> Diagnosis {
    let found = command(name).arg(argument).text().await;
    found.map(|_| format!("{name} is installed")).map_err(|_| format!("{name} is missing; install {package}"))
}

fn disk(folder: &Path, needed: u64) -> Diagnosis {
    let free = folder
        .ancestors()
        .find_map(|folder| rustix::fs::statvfs(folder).ok())
        .map_or(0, |found| found.f_bavail * found.f_frsize / GIB);
    match free >= needed {
        true => Ok(format!("{free} GiB are free for {}", folder.display())),
        false => Err(format!(
            "{} has {free} GiB free and needs {needed}; free some, or set SYNCPROOF_CACHE_DIR or TMPDIR",
            folder.display()
        )),
    }
}

fn inotify(name: &str, needed: u64) -> Diagnosis {
    let limit: u64 = std::fs::read_to_string(format!("/proc/sys/fs/inotify/{name}"))
        .ok()
        .and_then(|text| text.trim().parse().ok())
        .unwrap_or(0);
    match limit >= needed {
        true => Ok(format!("fs.inotify.{name} is {limit}")),
        false => Err(format!(
            "fs.inotify.{name} is {limit}, too few for {} cluster(s); run: sysctl fs.inotify.{name}={needed}",
            default_jobs(Provider::Kind)
        )),
    }
}

async fn engine() -> Vec<Diagnosis> {
    let engine = match Engine::connect().await {
        Ok(engine) => engine,
        Err(error) => return vec![Err(error.to_string())],
    };
    let cgroups = match engine.cgroup_version == "1" && engine.is_rootless() {
        true => Err("rootless Docker needs cgroup v2; boot with systemd.unified_cgroup_hierarchy=1".into()),
        false => Ok(format!("cgroup v{}", engine.cgroup_version)),
    };
    vec![Ok(format!("Docker {} answers, on {}", engine.server_version, engine.operating_system)), cgroups]
}

/// Succeeds when at least one provider can run.
pub async fn run() -> Result<u8> {
    let cache = Toolchain::new(Default::default()).cache;
    let platform = check_platform().map_err(|error| error.to_string());
    let shared = [platform, program("git", "--version", "git").await, disk(&std::env::temp_dir(), 1)];
    let local = vec![check_local().await.map_err(|error| error.to_string()), disk(&cache, 2)];
    let clusters = default_jobs(Provider::Kind) as u64;
    let mut kind = engine().await;
    kind.extend([inotify("max_user_instances", 64 * clusters), inotify("max_user_watches", 8192 * clusters), disk(&cache, 8)]);
    let (mut text, mut usable) = (String::new(), false);
    for (provider, own) in [(Provider::Local, local), (Provider::Kind, kind)] {
        let is_ready = shared.iter().chain(&own).all(Diagnosis::is_ok);
        usable |= is_ready;
        text += &if is_ready {
            format!("{provider}: ready, {} scenario(s) at a time\n", default_jobs(provider))
        } else {
            format!("{provider}: not ready\n")
        };
        text.extend(shared.iter().chain(&own).map(|check| match check {
            Ok(found) => format!("  ok       {found}\n"),
            Err(wrong) => format!("  missing  {wrong}\n"),
        }));
    }
    if let Err(wrong) = program("mmdebstrap", "--version", "mmdebstrap").await {
        text += &format!("only for --images assembled: {wrong}\n");
    }
    super::print(&text).map(|()| if usable { 0 } else { 3 })
}
