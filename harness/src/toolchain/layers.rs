//! Builds one image layer, as an uncompressed tar file, from its recipe.

use std::{collections::BTreeMap, fs, io, path::Path, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Toolchain, Versions, helm};
use crate::command::{Run, command};
use crate::error::{AtPath, Error, Result};
use crate::{data, digest, files};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Recipe {
    Debian {
        suite: String,
        packages: Vec<String>,
        #[serde(default)]
        only: Vec<String>,
        #[serde(default)]
        without: Vec<String>,
    },
    Programs(BTreeMap<String, String>),
    Files(String),
}

/// Every cluster copies its layers, so what no fixture reads is left out.
const UNUSED: [&str; 5] =
    ["/usr/share/doc/*", "/usr/share/info/*", "/usr/share/locale/*", "/usr/share/man/*", "/usr/lib/*/gconv/*"];

fn embedded_files(folder: &str, versions: Versions) -> Vec<(String, String)> {
    let fill = |(path, text): (String, &str)| (path, text.replace("@kubernetes@", &versions.kubernetes.version));
    data::tree(&format!("images/{folder}")).into_iter().map(fill).collect()
}

impl Toolchain {
    /// Changes whenever the layer's content would.
    pub(super) fn layer_key(&self, recipe: &Recipe, versions: Versions) -> String {
        let inputs: String = match recipe {
            Recipe::Debian { .. } => UNUSED.concat(),
            Recipe::Programs(programs) => programs.values().map(|name| files::name(&self.prefix(name, versions))).collect(),
            Recipe::Files(folder) => format!("{:?}", embedded_files(folder, versions)),
        };
        digest::short(format!("{}{inputs}", crate::yaml::to_string(recipe)))
    }

    pub(super) async fn layer(&self, name: &str, recipe: &Recipe, versions: Versions) -> Result<PathBuf> {
        let key = format!("{name}-{}.tar", self.layer_key(recipe, versions));
        let path = self.cache.join("layers").join(&key);
        let _lock = files::lock(self.cache.join("locks").join(&key)).await?;
        if path.exists() {
            return Ok(path);
        }
        let mut entries: Vec<(String, Vec<u8>)> = Vec::new();
        match recipe {
            Recipe::Debian { suite, packages, only, without } => {
                self.announce(&format!("assembling the {name} layer from Debian {suite}"));
                let partial = path.with_extension("partial.tar");
                bootstrap(suite, packages, without, only.is_empty(), &partial).await?;
                if only.is_empty() {
                    fs::rename(&partial, &path).at(&path)?;
                    return Ok(path);
                }
                entries = pick(&partial, only).at(&partial)?;
                fs::remove_file(&partial).at(&partial)?;
            }
            Recipe::Programs(programs) => {
                for (target, program) in programs {
                    let source = self.program(program, versions).await?;
                    entries.push((target.clone(), fs::read(&source).at(&source)?));
                    for part in helm::PARTS.iter().filter(|part| program == "helm" && source.with_file_name(part).exists()) {
                        let (target, source) = (Path::new(target).with_file_name(part), source.with_file_name(part));
                        entries.push((target.display().to_string(), fs::read(&source).at(&source)?));
                    }
                }
            }
            Recipe::Files(folder) => {
                entries.extend(embedded_files(folder, versions).into_iter().map(|(path, text)| (path, text.into())))
            }
        }
        files::write_with(&path, |file| {
            let mut archive = tar::Builder::new(file);
            entries
                .iter()
                .try_for_each(|(name, bytes)| append(&mut archive, name, bytes))
                .and_then(|()| archive.finish())
                .at(&path)
        })?;
        Ok(path)
    }
}

async fn bootstrap(suite: &str, packages: &[String], without: &[String], install: bool, target: &Path) -> Result<()> {
    if command("mmdebstrap").arg("--version").text().await.is_err() {
        return Err(Error::input("assembling images needs mmdebstrap: apt-get install mmdebstrap debian-archive-keyring"));
    }
    files::write(target, "")?;
    let mut bootstrap = command("mmdebstrap");
    // mmdebstrap reads none of this host's apt settings, and a host behind a snapshot of Debian needs this one.
    let expiry = command("apt-config").args(["dump", "Acquire::Check-Valid-Until"]).text().await?;
    bootstrap.args(expiry.lines().map(|setting| format!("--aptopt={setting}")));
    bootstrap.arg(if install { "--variant=essential" } else { "--variant=extract" });
    bootstrap.args(without.iter().map(String::as_str).chain(UNUSED).map(|pattern| format!("--dpkgopt=path-exclude={pattern}")));
    // The licences must travel with the files.
    bootstrap.arg("--dpkgopt=path-include=/usr/share/doc/*/copyright");
    bootstrap.arg(format!("--include={}", packages.join(","))).arg(suite).arg(target).text().await.map(drop)
}

fn pick(archive: &Path, wanted: &[String]) -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut found = Vec::new();
    for entry in tar::Archive::new(fs::File::open(archive)?).entries_with_seek()? {
        let mut entry = entry?;
        let name = entry.path()?.to_string_lossy().trim_start_matches("./").to_owned();
        if wanted.contains(&name) {
            let mut bytes = Vec::new();
            io::Read::read_to_end(&mut entry, &mut bytes)?;
            found.push((name, bytes));
        }
    }
    if found.len() == wanted.len() { Ok(found) } else { Err(io::Error::other(format!("it lacks one of {wanted:?}"))) }
}

pub(super) fn append(archive: &mut tar::Builder<impl io::Write>, name: &str, bytes: &[u8]) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(bytes.len() as u64);
    header.set_mode(if bytes.starts_with(b"#!") || bytes.starts_with(b"\x7fELF") { 0o755 } else { 0o644 });
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    archive.append_data(&mut header, name, bytes)
}
