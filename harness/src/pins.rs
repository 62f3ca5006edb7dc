//! The releases that can be tested, and the package that holds each program.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use crate::error::{Error, Result};

/// How a template can tell the pinned Helm from the one that Argo CD ships.
pub const HELM_VERSION: &str = ".Capabilities.HelmVersion";

/// Why there is no verdict on a render that fails on [`HELM_VERSION`]. It follows the Application's name.
pub fn asks_for_helm(place: &str) -> String {
    let way_out = "Use --provider kind --images published, which has that one";
    format!(
        "fails to render on a test of Helm's version ({place}), and the Helm here is not the one that Argo CD ships. {way_out}"
    )
}

#[derive(Debug, Deserialize)]
pub struct Pins {
    pub channel: String,
    pub argocd: Vec<ArgoRelease>,
    pub kubernetes: Vec<KubernetesRelease>,
    libraries: BTreeMap<String, Vec<String>>,
    /// File name to SHA-256.
    packages: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ArgoRelease {
    pub version: String,
    helm: HelmReleases,
    kustomize: String,
    pub redis_image: String,
}

#[derive(Debug, Deserialize, PartialEq)]
struct HelmReleases {
    shipped: String,
    pinned: String,
    /// Checks the schemas that the pinned one breaks on.
    checker: Option<String>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct KubernetesRelease {
    pub version: String,
    pub node_image: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Versions {
    pub argocd: &'static ArgoRelease,
    pub kubernetes: &'static KubernetesRelease,
}

pub struct Package {
    pub name: String,
    pub version: String,
    pub build: String,
    pub file: String,
    pub sha256: String,
}

pub fn pins() -> &'static Pins {
    static PINS: LazyLock<Pins> = LazyLock::new(|| crate::data::parsed("pins.yaml"));
    &PINS
}

fn minor(version: &str) -> &str {
    version.rsplit_once('.').map_or(version, |(minor, _)| minor)
}

impl ArgoRelease {
    pub fn minor(&self) -> &str {
        minor(&self.version)
    }

    /// What a report says when the pinned Helm has rendered a chart, if it is not the one that this release ships.
    pub fn helm_note(&self) -> Option<String> {
        let HelmReleases { shipped, pinned, .. } = &self.helm;
        (shipped != pinned).then(|| format!("Helm {pinned} stood in for {shipped}, which Argo CD {} ships", self.version))
    }

    /// Whether this release is the given `major.minor` or newer.
    pub fn at_least(&self, wanted: &str) -> bool {
        let numbers = |version: &str| version.split('.').filter_map(|part| part.parse().ok()).collect::<Vec<u32>>();
        numbers(&self.version) >= numbers(wanted)
    }
}

impl KubernetesRelease {
    pub fn minor(&self) -> &str {
        minor(&self.version)
    }
}

impl Default for Versions {
    fn default() -> Self {
        Self { argocd: &pins().argocd[0], kubernetes: &pins().kubernetes[0] }
    }
}

fn choose<T>(product: &str, releases: &'static [T], version: impl Fn(&T) -> &str, wanted: &str) -> Result<&'static T> {
    let bare = wanted.trim_start_matches('v');
    releases.iter().find(|release| [version(release), minor(version(release))].contains(&bare)).ok_or_else(|| {
        let known: Vec<_> = releases.iter().map(|release| minor(version(release))).collect();
        Error::input(format!("unknown {product} version `{wanted}`; choose from {}", known.join(", ")))
    })
}

impl Pins {
    pub fn argocd(&'static self, wanted: &str) -> Result<&'static ArgoRelease> {
        choose("Argo CD", &self.argocd, |release| &release.version, wanted)
    }

    pub fn kubernetes(&'static self, wanted: &str) -> Result<&'static KubernetesRelease> {
        choose("Kubernetes", &self.kubernetes, |release| &release.version, wanted)
    }

    /// The package that holds `program`, then those that it loads libraries from.
    pub fn closure(&self, program: &str, versions: Versions) -> Vec<Package> {
        let kubernetes = Some(&versions.kubernetes.version);
        let (name, version) = match program {
            "argocd" => ("argocd-cli", Some(&versions.argocd.version)),
            "helm" => ("kubernetes-helm", Some(&versions.argocd.helm.pinned)),
            "kustomize" => ("kustomize", Some(&versions.argocd.kustomize)),
            "kind" => ("kubernetes-kind", None),
            "kubectl" => ("kubernetes-client", kubernetes),
            "kubelet" | "kube-proxy" | "kubeadm" => ("kubernetes-node", kubernetes),
            "kube-apiserver" | "kube-controller-manager" | "kube-scheduler" => ("kubernetes-server", kubernetes),
            other => (other, None),
        };
        let libraries = self.libraries.get(name).into_iter().flatten().map(|library| self.package(library, None));
        std::iter::once(self.package(name, version)).chain(libraries).collect()
    }

    /// The second Helm that `program` needs, if it is a Helm that needs one.
    pub fn checker(&self, program: &str, versions: Versions) -> Option<Package> {
        let version = versions.argocd.helm.checker.as_ref().filter(|_| program == "helm")?;
        Some(self.package("kubernetes-helm", Some(version)))
    }

    fn package(&self, name: &str, version: Option<&String>) -> Package {
        let mut packages = self.packages.iter().filter_map(|(file, sha256)| {
            let mut parts = file.trim_end_matches(".conda").trim_end_matches(".tar.bz2").rsplitn(3, '-').map(str::to_owned);
            let (build, version, name) = (parts.next()?, parts.next()?, parts.next()?);
            Some(Package { name, version, build, file: file.clone(), sha256: sha256.clone() })
        });
        let found = packages.find(|package| package.name == name && version.is_none_or(|version| *version == package.version));
        found.unwrap_or_else(|| panic!("clusters/pins.yaml lacks {name} {version:?}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_release_has_all_its_programs_pinned() {
        for (argocd, kubernetes) in pins().argocd.iter().flat_map(|argocd| pins().kubernetes.iter().map(move |k| (argocd, k))) {
            for program in ["argocd", "helm", "kustomize", "kubectl", "kubelet", "kube-apiserver", "etcd", "redis-server"] {
                let mut closure = pins().closure(program, Versions { argocd, kubernetes });
                closure.extend(pins().checker(program, Versions { argocd, kubernetes }));
                assert!(closure.iter().all(|package| package.sha256.len() == 64), "{program}");
            }
        }
    }

    #[test]
    fn a_version_is_chosen_by_minor_or_in_full_and_never_by_prefix() {
        assert_eq!(pins().argocd("3.3").unwrap().version, "3.3.6");
        assert_eq!(pins().argocd("v2.12.3").unwrap().minor(), "2.12");
        assert!(pins().argocd("2.1").unwrap_err().to_string().contains("3.4, 3.3"));
    }

    #[test]
    fn releases_compare_by_number() {
        assert!(!pins().argocd("2.12").unwrap().at_least("3.1"));
        assert!(pins().argocd("2.12").unwrap().at_least("2.9"));
    }
}
