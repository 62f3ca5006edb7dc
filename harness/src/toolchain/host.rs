//! What this machine can run, and the one program that it must bring itself.

use std::path::PathBuf;

use super::{ImageSource, Toolchain};
use crate::command::{Run, command};
use crate::error::{Error, Result};
use crate::pins::{Platform, Versions};

/// The first with `PEXPIRETIME`, which dates Argo CD's renders.
const OLDEST_REDIS: u32 = 7;

/// Names the platform, if there are programs for it.
pub fn check_platform() -> Result<String> {
    match Platform::host() {
        host if Platform::ALL.contains(&host) => Ok(format!("there are programs for {host}")),
        host => {
            let known = Platform::ALL.map(|platform| platform.to_string()).join(", ");
            Err(Error::action(format!("run on {host}"), format!("there are programs for {known} only")))
        }
    }
}

/// Whether this machine has what the local provider needs and cannot download. It uses no network.
pub async fn check_local() -> Result<String> {
    match Platform::host() {
        Platform::OF_PACKAGES => Ok("every server has a pinned package".into()),
        _ => installed_redis().await.map(|program| format!("Redis is {}", program.display())),
    }
}

/// Its makers publish no programs, and its packages are pinned for one platform.
pub(super) async fn installed_redis() -> Result<PathBuf> {
    let way_out = "install it (brew install redis, or apt-get install redis-server), or use --provider kind";
    let lacking = |found: &str| Error::action(format!("find Redis {OLDEST_REDIS} or later"), format!("{found}; {way_out}"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let program = std::env::split_paths(&path).map(|folder| folder.join("redis-server")).find(|file| file.is_file());
    let program = program.and_then(|file| std::path::absolute(file).ok()).ok_or_else(|| lacking("PATH has no redis-server"))?;
    match major_version(&command(&program).arg("--version").text().await?) {
        Some(major) if major >= OLDEST_REDIS => Ok(program),
        _ => Err(lacking(&format!("{} is older", program.display()))),
    }
}

fn major_version(banner: &str) -> Option<u32> {
    banner.split_once(" v=")?.1.split('.').next()?.parse().ok()
}

impl Toolchain {
    /// Refuses images that this machine cannot make, or that would not hold the programs that were asked for.
    /// After it, the release's `redis_image` is its own.
    pub(super) async fn prepare_images(&self, source: ImageSource, versions: Versions) -> Result<()> {
        let own = versions.argocd.origin.path().or(versions.kubernetes.origin.path());
        match (source, own, Platform::host()) {
            (ImageSource::Published, Some(path), _) => Err(Error::input(format!(
                "published images bring their own programs, so {} would not run; use --provider local, or name a release",
                path.display()
            ))),
            (ImageSource::Assembled, _, host) if host != Platform::OF_PACKAGES => Err(Error::input(format!(
                "images can be assembled on {} only, and this is {host}; use --images published",
                Platform::OF_PACKAGES
            ))),
            _ => self.shipped(versions.argocd).await.map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pins::{Purpose, pins};

    #[test]
    fn redis_tells_its_version_among_other_words() {
        assert_eq!(major_version("Redis server v=7.0.15 sha=00000000:0 malloc=jemalloc-5.3.0 bits=64"), Some(7));
        assert_eq!(major_version("command not found"), None);
    }

    #[tokio::test]
    async fn a_program_of_the_users_is_never_dropped_for_a_published_image() {
        let program = tempfile::NamedTempFile::new().unwrap();
        let argocd = pins().argocd(&program.path().to_string_lossy(), Purpose::Listing).unwrap();
        let versions = Versions { argocd, ..Versions::default() };
        let refusal = Toolchain::new(Default::default()).kind_images(ImageSource::Published, versions).await.unwrap_err();
        assert!(matches!(&refusal, Error::Input(text) if text.contains("would not run; use --provider local")), "{refusal}");
    }
}
