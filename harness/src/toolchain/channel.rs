//! Packages of a conda channel. Their programs find their libraries by relative paths, so unpacking is all that they need.

use std::io::{self, BufReader};
use std::{collections::BTreeMap, fs::File, path::Path};

use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use serde::Deserialize;
use url::Url;

use super::Toolchain;
use crate::error::{Attempt, Error, Result};
use crate::files;
use crate::pins::{Package, pins};

const CHANNEL: &str = "SYNCPROOF_CHANNEL";
pub const LINUX: &str = "linux-64";
pub const MACOS: &str = "osx-arm64";

#[derive(Deserialize)]
struct Index {
    #[serde(default)]
    packages: BTreeMap<String, Record>,
    #[serde(default, rename = "packages.conda")]
    newer_packages: BTreeMap<String, Record>,
}

#[derive(Deserialize)]
struct Record {
    name: String,
    version: String,
    #[serde(default)]
    build_number: u64,
    sha256: Option<String>,
}

impl Toolchain {
    fn channel_url(&self, subdir: &str, file: &str) -> Result<Url> {
        let name = std::env::var(CHANNEL).unwrap_or_else(|_| pins().channel.clone());
        // It is not quoted, because it can hold a login.
        let unusable = || Error::action("use the channel", format!("{CHANNEL} is not a name, a URL or a folder"));
        let channel =
            Channel::from_str(&name, &ChannelConfig::default_with_root_dir(self.cache.clone())).map_err(|_| unusable())?;
        channel.platform_url(Subdir::Linux64).join(&format!("../{subdir}/{file}")).map_err(|_| unusable())
    }

    pub(super) async fn install_packages(&self, packages: &[Package], subdir: &str, prefix: &Path) -> Result<()> {
        self.announce(&format!("downloading {} {}", packages[0].name, packages[0].version));
        for package in packages {
            let archive = self.download(&self.channel_url(subdir, &package.file)?, Some(&package.sha256)).await?;
            let (name, prefix) = (package.file.clone(), prefix.to_owned());
            files::blocking(move || unpack(&name, archive, &prefix).attempt(format!("unpack {name} into {}", prefix.display())))
                .await?;
        }
        Ok(())
    }

    /// The latest build of a release, by the channel's own index.
    pub(super) async fn look_up(&self, name: &str, version: &str, subdir: &str) -> Result<Option<Package>> {
        let index = self.download(&self.channel_url(subdir, "repodata.json.zst")?, None).await?;
        let (name, version) = (name.to_owned(), version.to_owned());
        files::blocking(move || latest_build(index, &name, &version).attempt("read the channel's index")).await
    }
}

fn latest_build(index: impl io::Read, name: &str, version: &str) -> io::Result<Option<Package>> {
    let index: Index = serde_json::from_reader(BufReader::new(zstd::Decoder::new(index)?))?;
    let builds = index.packages.into_iter().chain(index.newer_packages);
    let latest = builds.filter(|(_, build)| build.name == name && build.version == version).max_by_key(|(_, it)| it.build_number);
    Ok(latest.and_then(|(file, Record { name, version, sha256, .. })| Some(Package { name, version, file, sha256: sha256? })))
}

fn unpack(name: &str, archive: File, prefix: &Path) -> io::Result<()> {
    let Some(stem) = name.strip_suffix(".conda") else {
        return tar::Archive::new(bzip2::read::MultiBzDecoder::new(archive)).unpack(prefix);
    };
    let mut outer = zip::ZipArchive::new(archive)?;
    let contents = outer.by_name(&format!("pkg-{stem}.tar.zst"))?;
    tar::Archive::new(zstd::Decoder::new(contents)?).unpack(prefix)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn the_index_gives_the_latest_build_of_exactly_that_release() {
        let build = |name, version, number: u32| json!({"name": name, "version": version, "build_number": number, "sha256": format!("{number}"), "depends": []});
        let index = json!({
            "info": {}, "packages": {"a-1.2-x_0.tar.bz2": build("a", "1.2", 0)},
            "packages.conda": {"a-1.2-b_1.conda": build("a", "1.2", 1), "a-1.2.1-x_2.conda": build("a", "1.2.1", 2), "b-1.2-x_3.conda": build("b", "1.2", 3)},
        });
        let packed = zstd::encode_all(index.to_string().as_bytes(), 1).unwrap();
        let found = super::latest_build(&packed[..], "a", "1.2").unwrap().unwrap();
        assert_eq!((&*found.file, &*found.sha256), ("a-1.2-b_1.conda", "1"));
        assert_eq!(super::latest_build(&packed[..], "a", "1.3").unwrap(), None);
    }
}
