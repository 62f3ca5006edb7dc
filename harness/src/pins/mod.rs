//! The releases that can be tested, and the file that holds each program.

mod choice;
mod platform;
mod releases;

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

pub use choice::{Purpose, is_path};
pub use platform::Platform;
pub use releases::{ArgoRelease, KubernetesRelease, Origin, Shipped, Versions};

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
#[serde(rename_all = "camelCase")]
pub struct Pins {
    pub channel: String,
    pub argocd: Vec<ArgoRelease>,
    pub kubernetes: Vec<KubernetesRelease>,
    pub successors: BTreeMap<String, Successor>,
    libraries: BTreeMap<String, Vec<String>>,
    /// File name to SHA-256.
    packages: BTreeMap<String, String>,
    makers: BTreeMap<String, Maker>,
    /// The makers' file names to SHA-256.
    checksums: BTreeMap<String, String>,
    pub argocd_source: String,
}

/// The makers' release that takes the place of a package, from a minor version of Kubernetes on.
#[derive(Debug, Deserialize)]
pub struct Successor {
    pub version: String,
    pub kubernetes: String,
}

#[derive(Debug, Deserialize)]
struct Maker {
    folder: String,
    file: String,
    checksums: String,
}

#[derive(Debug, PartialEq)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub file: String,
    pub sha256: String,
}

/// A program as its makers publish it: bare, or in an archive.
#[derive(Debug, PartialEq)]
pub struct ReleaseFile {
    pub version: String,
    /// The URL that holds both `file` and `checksums`.
    pub folder: String,
    pub file: String,
    pub checksums: String,
    /// If it is pinned, `checksums` is not read.
    pub sha256: Option<String>,
}

pub fn pins() -> &'static Pins {
    static PINS: LazyLock<Pins> = LazyLock::new(|| crate::data::parsed("pins.yaml"));
    &PINS
}

/// The channel's package that holds `program`.
pub fn package_of(program: &str) -> &str {
    match program {
        "argocd" => "argocd-cli",
        "helm" => "kubernetes-helm",
        "kind" => "kubernetes-kind",
        "kubectl" => "kubernetes-client",
        "kubelet" | "kube-proxy" | "kubeadm" => "kubernetes-node",
        "kube-apiserver" | "kube-controller-manager" | "kube-scheduler" => "kubernetes-server",
        other => other,
    }
}

pub fn is_of_kubernetes(program: &str) -> bool {
    program.starts_with("kube")
}

impl Pins {
    /// The package that holds `program`, then those that it loads libraries from. `None` is for a program with one pin.
    pub fn closure(&self, program: &str, version: Option<&str>) -> Vec<Package> {
        let name = package_of(program);
        let libraries = self.libraries.get(name).into_iter().flatten().map(|library| self.package(library, None));
        std::iter::once(self.package(name, version)).chain(libraries).collect()
    }

    pub fn package(&self, name: &str, version: Option<&str>) -> Package {
        let mut packages = self.packages.iter().filter_map(|(file, sha256)| {
            let mut parts = file.rsplitn(3, '-').skip(1).map(str::to_owned);
            Some(Package { version: parts.next()?, name: parts.next()?, file: file.clone(), sha256: sha256.clone() })
        });
        let found = packages.find(|package| package.name == name && version.is_none_or(|version| version == package.version));
        found.unwrap_or_else(|| panic!("clusters/pins.yaml lacks {name} {version:?}"))
    }

    pub fn release_file(&self, program: &str, version: &str, platform: Platform) -> ReleaseFile {
        let maker = &self.makers[if is_of_kubernetes(program) { "kubernetes" } else { program }];
        let archive = if platform.is_linux() { "tar.gz" } else { "zip" };
        let words = [
            ("program", program),
            ("version", version),
            ("os", platform.os),
            ("arch", platform.architecture),
            ("archive", archive),
        ];
        let fill = |text: &str| words.iter().fold(text.to_owned(), |text, (name, word)| text.replace(&format!("@{name}@"), word));
        let file = fill(&maker.file);
        ReleaseFile {
            version: version.into(),
            folder: fill(&maker.folder),
            checksums: maker.checksums.replace("@file@", &file),
            sha256: self.checksums.get(&file).cloned(),
            file,
        }
    }
}
