//! Reads the words of `--argocd` and `--kubernetes`: a pinned release, any other in full, or a path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;

use super::{ArgoRelease, KubernetesRelease, Origin, Pins};
use crate::error::{Error, Result};
use crate::files;

/// What a distribution appends, such as `+k3s1` or `-dirty`, is no part of it.
static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]+\.[0-9]+\.[0-9]+(?:-(?:alpha|beta|rc)\.?[0-9]+)?").expect("a valid pattern"));

const SERVERS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Running,
    /// No program is started, so a release that is given by its path has an empty version.
    Listing,
}

/// Releases last as long as the process, so that scenarios share what is learnt about them.
type Known<T> = Mutex<BTreeMap<(String, Purpose), &'static T>>;

pub fn is_path(written: &str) -> bool {
    written.contains('/')
}

impl Pins {
    pub fn argocd(&'static self, wanted: &str, purpose: Purpose) -> Result<&'static ArgoRelease> {
        static KNOWN: Known<ArgoRelease> = Mutex::new(BTreeMap::new());
        if let Some(pinned) = self.argocd.iter().find(|release| names(wanted, &release.version)) {
            return Ok(pinned);
        }
        once(&KNOWN, wanted, purpose, || {
            if !is_path(wanted) {
                let version = in_full("Argo CD", wanted, self.argocd.iter().map(ArgoRelease::minor))?;
                return Ok(ArgoRelease::unpinned(version, Origin::Published));
            }
            let program = absolute(wanted).filter(|path| path.is_file());
            let program =
                program.ok_or_else(|| Error::input(format!("--argocd {wanted} is no file; name the argocd program")))?;
            let version = ask(&program, &["version", "--client", "--short"], "argocd: v", purpose)?;
            Ok(ArgoRelease::unpinned(version, Origin::Path(program)))
        })
    }

    pub fn kubernetes(&'static self, wanted: &str, purpose: Purpose) -> Result<&'static KubernetesRelease> {
        static KNOWN: Known<KubernetesRelease> = Mutex::new(BTreeMap::new());
        if let Some(pinned) = self.kubernetes.iter().find(|release| names(wanted, &release.version)) {
            return Ok(pinned);
        }
        once(&KNOWN, wanted, purpose, || {
            if !is_path(wanted) {
                let version = in_full("Kubernetes", wanted, self.kubernetes.iter().map(KubernetesRelease::minor))?;
                return Ok(KubernetesRelease::unpinned(version, Origin::Published));
            }
            let server = server_at(wanted).ok_or_else(|| {
                Error::input(format!("--kubernetes {wanted} is not one of {}, nor a folder that holds one", SERVERS.join(", ")))
            })?;
            let version = ask(&server, &["--version"], "Kubernetes v", purpose)?;
            Ok(KubernetesRelease::unpinned(version, Origin::Path(server.parent().unwrap_or(&server).into())))
        })
    }
}

/// By its minor version or in full, and never by a prefix.
fn names(wanted: &str, version: &str) -> bool {
    let bare = wanted.trim_start_matches('v');
    bare == version || bare == Origin::Pinned.written(version)
}

fn once<T>(known: &Known<T>, wanted: &str, purpose: Purpose, make: impl FnOnce() -> Result<T>) -> Result<&'static T> {
    let (mut known, key) = (known.lock().unwrap_or_else(PoisonError::into_inner), (wanted.to_owned(), purpose));
    if let Some(release) = known.get(&key) {
        return Ok(release);
    }
    let release: &'static T = Box::leak(Box::new(make()?));
    known.insert(key, release);
    Ok(release)
}

fn in_full<'a>(product: &str, wanted: &str, pinned: impl Iterator<Item = &'a str>) -> Result<String> {
    let bare = wanted.trim_start_matches('v');
    VERSION.find(bare).filter(|found| found.as_str() == bare).map(|_| bare.into()).ok_or_else(|| {
        let pinned = pinned.collect::<Vec<_>>().join(", ");
        Error::input(format!(
            "unknown {product} version `{wanted}`; choose from {pinned}, write another release in full as X.Y.Z, or give a path with a / in it"
        ))
    })
}

fn absolute(written: &str) -> Option<PathBuf> {
    std::path::absolute(written).ok()
}

fn server_at(written: &str) -> Option<PathBuf> {
    let path = absolute(written)?;
    let candidates = if path.is_dir() { SERVERS.map(|name| path.join(name)).to_vec() } else { vec![path] };
    candidates.into_iter().find(|file| file.is_file() && SERVERS.contains(&files::name(file).as_str()))
}

/// The version that a program prints after `mark`.
fn ask(program: &Path, arguments: &[&str], mark: &str, purpose: Purpose) -> Result<String> {
    if purpose == Purpose::Listing {
        return Ok(String::new());
    }
    let unknown = |why: String| Error::input(format!("cannot read the version of {}: {why}", program.display()));
    let mut command = Command::new(program);
    // The user's own settings, such as ARGOCD_OPTS, have no say.
    command.args(arguments).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).stdin(Stdio::null());
    let output = command.env("ARGOCD_BINARY_NAME", "argocd").env("HOME", "/nonexistent").output();
    let output = output.map_err(|error| unknown(error.to_string()))?;
    version_in(&String::from_utf8_lossy(&output.stdout), mark)
        .ok_or_else(|| unknown(format!("`{}` does not print `{mark}X.Y.Z`", arguments.join(" "))))
}

fn version_in(output: &str, mark: &str) -> Option<String> {
    VERSION.find(output.split_once(mark)?.1).filter(|found| found.start() == 0).map(|found| found.as_str().into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pins::pins;

    #[test]
    fn a_pinned_version_is_chosen_by_minor_or_in_full_and_never_by_prefix() {
        let argocd = |wanted| pins().argocd(wanted, Purpose::Running);
        assert_eq!(argocd("3.3").unwrap().version, "3.3.6");
        assert_eq!(argocd("v2.12.3").unwrap().origin, Origin::Pinned);
        for wrong in ["2.1", "3.5", "3.5.x", "3.5.1?a", "latest", ""] {
            assert!(argocd(wrong).unwrap_err().to_string().contains("3.4, 3.3"), "{wrong}");
        }
    }

    #[test]
    fn any_other_release_is_taken_in_full() {
        assert_eq!(pins().argocd("v3.6.0-rc1", Purpose::Running).unwrap().version, "3.6.0-rc1");
        let release = pins().kubernetes("1.34.1", Purpose::Running).unwrap();
        assert_eq!((&release.origin, &*release.node_image), (&Origin::Published, "kindest/node:v1.34.1"));
        assert!(release.node_digest.is_none() && !release.has_pins());
    }

    #[test]
    fn a_programs_version_is_read_without_what_its_builder_added() {
        assert_eq!(version_in("argocd: v3.5.1+0c1d2e3.dirty\n", "argocd: v").unwrap(), "3.5.1");
        assert_eq!(version_in("Kubernetes v1.37.0-rc.1.20+abc\n", "Kubernetes v").unwrap(), "1.37.0-rc.1");
        assert_eq!(version_in("v4.2.0+g0646808", "argocd: v"), None);
    }
}
