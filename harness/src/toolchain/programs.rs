//! Installs a pinned package into a folder of its own.

use std::{fs, path::Path, path::PathBuf};

use rattler::{install::IndicatifReporter, install::Installer, package_cache::PackageCache};
use rattler_conda_types::{Channel, ChannelConfig, RepoDataRecord, Subdir};
use serde_json::json;

use super::{Toolchain, helm};
use crate::error::{AtPath, Attempt, Error, Result};
use crate::pins::{Package, Versions, pins};
use crate::{digest, files};

/// Written last, so a folder without it is an interrupted installation.
const COMPLETE: &str = ".complete";

impl Toolchain {
    /// The path of a pinned program, downloaded and verified if this is its first use.
    pub async fn program(&self, name: &str, versions: Versions) -> Result<PathBuf> {
        let packages = pins().closure(name, versions);
        let prefix = self.prefix(name, versions);
        let program = prefix.join("bin").join(name);
        if is_intact(&prefix) {
            return Ok(program);
        }
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            return Err(Error::action(format!("install {name}"), "programs are pinned for x86-64 Linux only"));
        }
        let _lock = files::lock(self.cache.join("locks").join(files::name(&prefix))).await?;
        if !is_intact(&prefix) {
            self.install(&packages, &prefix).await?;
            if let Some(checker) = pins().checker(name, versions) {
                // Two releases of one package cannot share a prefix.
                let apart = prefix.join(format!("{}-checker", files::name(&prefix)));
                self.install(&[checker], &apart).await?;
                helm::combine(&prefix.join("bin"), &apart.join("bin").join(name))?;
            }
            files::write(&prefix.join(COMPLETE), inventory(&prefix)?)?;
        }
        Ok(program)
    }

    /// The folder that holds, or will hold, the program.
    pub(super) fn prefix(&self, name: &str, versions: Versions) -> PathBuf {
        let packages = pins().closure(name, versions);
        let checker = pins().checker(name, versions).map(|checker| checker.sha256 + helm::SCRIPT);
        let pinned = digest::short(packages.iter().map(|package| package.sha256.clone()).chain(checker).collect::<String>());
        self.cache.join("programs").join(format!("{}-{}-{pinned}", packages[0].name, packages[0].version))
    }

    /// The log leaves out the channel, whose URL can hold a login.
    #[tracing::instrument(name = "download", skip_all, fields(package = packages[0].file))]
    async fn install(&self, packages: &[Package], prefix: &Path) -> Result<()> {
        self.announce(&format!("downloading {} {}", packages[0].name, packages[0].version));
        // A package cache of its own: nothing that an interrupted download left can be picked up.
        let downloads = self.cache.join("downloads").join(files::name(prefix));
        for stale in [prefix, &downloads].into_iter().filter(|folder| folder.exists()) {
            fs::remove_dir_all(stale).at(stale)?;
        }
        let records = packages.iter().map(|package| self.record(package)).collect::<Result<Vec<_>>>()?;
        let bars = IndicatifReporter::builder().with_multi_progress(self.progress.clone()).clear_when_done(true).finish();
        let installer = Installer::new().with_package_cache(PackageCache::new(&downloads)).with_reporter(bars);
        let action = format!("download {} from {}", packages[0].file, pins().channel);
        tracing::info!(packages = packages.len(), "starting");
        installer.install(prefix, records).await.attempt(action)?;
        tracing::info!("verified and unpacked");
        fs::remove_dir_all(&downloads).at(&downloads)
    }

    fn record(&self, package: &Package) -> Result<RepoDataRecord> {
        let name = std::env::var("SYNCPROOF_CHANNEL").unwrap_or_else(|_| pins().channel.clone());
        let channel = Channel::from_str(&name, &ChannelConfig::default_with_root_dir(self.cache.clone()));
        let url = channel.attempt(format!("use the channel {name}"))?.platform_url(Subdir::Linux64);
        let record = json!({
            "name": package.name, "version": package.version, "build": package.build, "build_number": 0,
            "subdir": "linux-64", "fn": package.file, "sha256": package.sha256, "url": format!("{url}{}", package.file),
        });
        serde_json::from_value(record).attempt(format!("read the pin of {}", package.file))
    }
}

/// Names and sizes of the programs, which show a cache that was truncated or partly deleted.
fn inventory(prefix: &Path) -> Result<String> {
    let describe = |path: &PathBuf| Ok(format!("{} {}\n", files::name(path), fs::symlink_metadata(path).at(path)?.len()));
    files::list(&prefix.join("bin"))?.iter().map(describe).collect()
}

fn is_intact(prefix: &Path) -> bool {
    fs::read_to_string(prefix.join(COMPLETE)).is_ok_and(|recorded| inventory(prefix).is_ok_and(|found| found == recorded))
}
