//! Installs a program into a folder of its own.

use std::{fs, os::unix::fs::MetadataExt, path::Path, path::PathBuf};

use super::supply::{Supply, supply};
use super::{Toolchain, channel, helm, host};
use crate::error::{AtPath, Error, Result};
use crate::pins::{Platform, Versions};
use crate::{digest, files};

/// Written last, so a folder without it is an interrupted installation.
const COMPLETE: &str = ".complete";

impl Toolchain {
    /// The path of a program, downloaded and verified if this is its first use.
    pub async fn program(&self, name: &str, versions: Versions) -> Result<PathBuf> {
        host::check_platform()?;
        self.program_for(name, versions, Platform::host()).await
    }

    /// The same, to run in a container. `architecture` is the engine's, `amd64` or `arm64`, which may not be the host's.
    pub async fn linux_program(&self, name: &str, versions: Versions, architecture: &str) -> Result<PathBuf> {
        self.program_for(name, versions, linux(architecture)?).await
    }

    /// Changes whenever [`Self::linux_program`] would, and downloads nothing.
    pub fn linux_program_key(&self, name: &str, versions: Versions, architecture: &str) -> Result<String> {
        Ok(files::name(&self.prefix_for(name, versions, linux(architecture)?)))
    }

    async fn program_for(&self, name: &str, versions: Versions, platform: Platform) -> Result<PathBuf> {
        if matches!(name, "helm" | "kustomize") {
            self.shipped(versions.argocd).await?;
        }
        let (supply, prefix) = (supply(name, versions, platform), self.prefix_for(name, versions, platform));
        match &supply {
            Supply::Installed => return host::installed_redis().await,
            Supply::Own(program) if files::name(program) == name => return Ok(program.clone()),
            _ if is_intact(&prefix) => {}
            _ => {
                let _lock = files::lock(self.cache.join("locks").join(files::name(&prefix))).await?;
                if !is_intact(&prefix) {
                    if prefix.exists() {
                        fs::remove_dir_all(&prefix).at(&prefix)?;
                    }
                    self.install(name, supply, &prefix).await?;
                    files::write(&prefix.join(COMPLETE), inventory(&prefix)?)?;
                }
            }
        }
        Ok(prefix.join("bin").join(name))
    }

    /// The folder that holds, or will hold, the program.
    pub(super) fn prefix(&self, name: &str, versions: Versions) -> PathBuf {
        self.prefix_for(name, versions, Platform::host())
    }

    fn prefix_for(&self, name: &str, versions: Versions, platform: Platform) -> PathBuf {
        let (shelf, folder) = match supply(name, versions, platform) {
            Supply::Packages { closure, checker } => {
                let sums = closure.iter().map(|package| package.sha256.clone());
                let pinned = digest::short(sums.chain(checker.map(|checker| checker.sha256 + helm::SCRIPT)).collect::<String>());
                ("programs", format!("{}-{}-{pinned}", closure[0].name, closure[0].version))
            }
            Supply::Indexed { package, version } => ("programs", format!("{package}-{version}-{platform}")),
            Supply::Makers(release) => ("programs", format!("{name}-{}-{platform}", release.version)),
            Supply::Own(program) => {
                // A program that is built anew needs new images.
                let build = fs::metadata(&program).ok().map(|found| (found.len(), found.ctime(), found.ctime_nsec()));
                ("links", format!("{name}-{}", digest::short(format!("{program:?}{build:?}"))))
            }
            Supply::Installed => ("links", name.into()),
        };
        self.cache.join(shelf).join(folder)
    }

    /// The entry of the cache that a bundle carries for this file. There is none for a program of the user's.
    pub fn entry_of(&self, file: &Path) -> Option<PathBuf> {
        let shelf = self.cache.join("programs");
        file.ancestors().find(|folder| folder.parent() == Some(&shelf)).map(Into::into)
    }

    async fn install(&self, name: &str, supply: Supply, prefix: &Path) -> Result<()> {
        let bin = prefix.join("bin");
        match supply {
            Supply::Packages { closure, checker } => {
                self.install_packages(&closure, channel::LINUX, prefix).await?;
                let Some(checker) = checker else { return Ok(()) };
                // Two releases of one package cannot share a prefix.
                let apart = prefix.join("checker");
                self.install_packages(&[checker], channel::LINUX, &apart).await?;
                helm::combine(&bin, &apart.join("bin").join(name))
            }
            Supply::Indexed { package, version } => {
                let found = self.look_up(&package, &version, channel::MACOS).await?.ok_or_else(|| {
                    let cause = "its makers publish no servers for macOS, and the channel lacks this release";
                    let way_out = "Use --provider kind, or give a folder of your own builds with --kubernetes PATH";
                    Error::action(format!("install Kubernetes {version}"), format!("{cause}. {way_out}"))
                })?;
                self.install_packages(&[found], channel::MACOS, prefix).await
            }
            Supply::Makers(release) => self.install_release(name, &release, prefix).await,
            // Argo CD has Git call it by its name.
            Supply::Own(program) => {
                fs::create_dir_all(&bin).and_then(|()| std::os::unix::fs::symlink(program, bin.join(name))).at(&bin)
            }
            Supply::Installed => Ok(()),
        }
    }
}

fn linux(architecture: &str) -> Result<Platform> {
    let found = Platform::ALL.into_iter().find(|platform| platform.is_linux() && platform.architecture == architecture);
    found.ok_or_else(|| Error::action(format!("use an engine on {architecture}"), "there are programs for amd64 and arm64 only"))
}

/// Names and sizes of the programs, which show a cache that was truncated or partly deleted.
fn inventory(prefix: &Path) -> Result<String> {
    let describe = |path: &PathBuf| Ok(format!("{} {}\n", files::name(path), fs::symlink_metadata(path).at(path)?.len()));
    files::list(&prefix.join("bin"))?.iter().map(describe).collect()
}

fn is_intact(prefix: &Path) -> bool {
    fs::read_to_string(prefix.join(COMPLETE)).is_ok_and(|recorded| inventory(prefix).is_ok_and(|found| found == recorded))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Bundles hold these names, and those of assembled images are made from them.
    #[test]
    fn pinned_programs_keep_their_folders() {
        let toolchain = Toolchain::new(Default::default());
        let key = |name, architecture| toolchain.linux_program_key(name, Versions::default(), architecture);
        assert_eq!(key("helm", "amd64").unwrap(), "kubernetes-helm-3.19.0-3a3b833d604c");
        assert_eq!(key("redis-server", "amd64").unwrap(), "redis-server-7.2.11-11ee3b3b723e");
        assert_eq!(key("kubectl", "amd64").unwrap(), "kubernetes-client-1.34.3-1540ed83be5f");
        assert_eq!(key("kubectl", "arm64").unwrap(), "kubectl-1.34.3-linux-arm64");
        assert!(key("kubectl", "s390x").is_err());
    }
}
