//! Where a program comes from, for a pair of versions and a platform.

use std::path::PathBuf;

use crate::pins::{Package, Platform, ReleaseFile, Versions, is_of_kubernetes, package_of, pins};

#[derive(Debug, PartialEq)]
pub enum Supply {
    /// Pinned packages, the program's own first.
    Packages {
        closure: Vec<Package>,
        checker: Option<Package>,
    },
    /// A package for macOS, whose checksum is in the channel's index.
    Indexed {
        package: String,
        version: String,
    },
    Makers(ReleaseFile),
    /// The user gave its path.
    Own(PathBuf),
    /// Whatever the user has installed.
    Installed,
}

fn own_program(name: &str, versions: Versions) -> Option<PathBuf> {
    if name == "argocd" {
        return versions.argocd.origin.path().cloned();
    }
    let folder = versions.kubernetes.origin.path().filter(|_| is_of_kubernetes(name) || name == "etcd")?;
    Some(folder.join(name)).filter(|program| program.is_file())
}

/// For Helm and Kustomize, what the Argo CD release ships must have been learnt.
pub fn supply(name: &str, versions: Versions, platform: Platform) -> Supply {
    if let Some(program) = own_program(name, versions).filter(|_| platform == Platform::host()) {
        return Supply::Own(program);
    }
    let (Versions { argocd, kubernetes }, has_packages) = (versions, platform == Platform::OF_PACKAGES);
    let makers = |version: &str| Supply::Makers(pins().release_file(name, version, platform));
    let packages = |version| Supply::Packages { closure: pins().closure(name, version), checker: None };
    match (name, argocd.shipped(), pins().successors.get(name)) {
        ("argocd", ..) if has_packages && argocd.has_pins() => packages(Some(&argocd.version)),
        ("argocd", ..) => makers(&argocd.version),
        ("helm", Some(shipped), _) => makers(&shipped.helm),
        ("helm", ..) if has_packages => Supply::Packages {
            closure: pins().closure(name, Some(&argocd.helm.pinned)),
            checker: argocd.helm.checker.as_deref().map(|version| pins().package(package_of(name), Some(version))),
        },
        ("helm", ..) => makers(&argocd.helm.shipped),
        ("kustomize", Some(shipped), _) => makers(&shipped.kustomize),
        ("kustomize", ..) if has_packages => packages(Some(&argocd.kustomize)),
        ("kustomize", ..) => makers(&argocd.kustomize),
        (.., Some(successor)) if kubernetes.at_least(&successor.kubernetes) => makers(&successor.version),
        // The packaged one is older than etcd's support for Arm.
        ("etcd", _, Some(successor)) if !has_packages => makers(&successor.version),
        ("kind", ..) if !has_packages => makers(&pins().package(package_of(name), None).version),
        _ if !is_of_kubernetes(name) && has_packages => packages(None),
        _ if !is_of_kubernetes(name) => Supply::Installed,
        _ if has_packages && kubernetes.has_pins() => packages(Some(&kubernetes.version)),
        _ if platform.is_linux() || name == "kubectl" => makers(&kubernetes.version),
        _ => Supply::Indexed { package: package_of(name).into(), version: kubernetes.version.clone() },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pins::Purpose::Running;

    const PROGRAMS: [&str; 9] =
        ["argocd", "helm", "kustomize", "kind", "kubectl", "kubelet", "kube-apiserver", "etcd", "redis-server"];

    fn with_kubernetes(version: &str) -> Versions {
        Versions { kubernetes: pins().kubernetes(version, Running).unwrap(), ..Versions::default() }
    }

    /// The file's URL and the name of its checksums, or the package's file.
    fn place(name: &str, versions: Versions, platform: Platform) -> String {
        match supply(name, versions, platform) {
            Supply::Makers(found) => format!("{}/{} {}", found.folder, found.file, found.checksums),
            Supply::Packages { closure, .. } => closure[0].file.clone(),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn every_pinned_release_has_all_its_programs_pinned() {
        for (argocd, kubernetes) in pins().argocd.iter().flat_map(|argocd| pins().kubernetes.iter().map(move |k| (argocd, k))) {
            let versions = Versions { argocd, kubernetes };
            for name in PROGRAMS {
                let Supply::Packages { closure, checker } = supply(name, versions, Platform::OF_PACKAGES) else {
                    panic!("{name}")
                };
                assert!(closure.iter().chain(&checker).all(|package| package.sha256.len() == 64), "{name}");
            }
            for (name, platform) in
                ["helm", "kustomize"].into_iter().flat_map(|n| Platform::ALL[1..].iter().map(move |p| (n, *p)))
            {
                let Supply::Makers(found) = supply(name, versions, platform) else { panic!("{name}") };
                assert_eq!(found.sha256.map(|sum| sum.len()), Some(64), "{}", found.file);
            }
        }
    }

    #[test]
    fn other_platforms_take_the_files_that_the_makers_publish() {
        let on = |platform| PROGRAMS.map(|name| place(name, Versions::default(), platform));
        let [argocd, helm, kustomize, kind, kubectl, _, server, etcd, redis] = on(Platform::MACOS_ON_ARM);
        assert_eq!(argocd, "https://github.com/argoproj/argo-cd/releases/download/v3.4.3/argocd-darwin-arm64 cli_checksums.txt");
        assert!(
            helm.starts_with("https://get.helm.sh/helm-v3.19.4-darwin-arm64.tar.gz helm-v3.19.4-darwin-arm64.tar.gz.sha256sum")
        );
        assert!(kustomize.ends_with("/download/kustomize/v5.8.1/kustomize_v5.8.1_darwin_arm64.tar.gz checksums.txt"));
        assert!(kind.ends_with("/v0.31.0/kind-darwin-arm64 kind-darwin-arm64.sha256sum"));
        assert_eq!(kubectl, "https://dl.k8s.io/release/v1.34.3/bin/darwin/arm64/kubectl kubectl.sha256");
        assert!(server.starts_with("Indexed") && etcd.ends_with("-darwin-arm64.zip SHA256SUMS") && redis == "Installed");
        let [.., server, etcd, redis] = on(Platform::LINUX_ON_ARM);
        assert!(server.ends_with("/v1.34.3/bin/linux/arm64/kube-apiserver kube-apiserver.sha256"));
        assert!(etcd.ends_with("-linux-arm64.tar.gz SHA256SUMS") && redis == "Installed");
    }

    #[test]
    fn a_newer_kubernetes_brings_a_newer_etcd_and_kind() {
        let is_packaged = |name, version| !place(name, with_kubernetes(version), Platform::OF_PACKAGES).starts_with("https:");
        assert_eq!(["1.34.1", "1.35.0", "1.36.1"].map(|version| is_packaged("etcd", version)), [true, false, false]);
        assert_eq!(["1.34.1", "1.35.0", "1.36.1"].map(|version| is_packaged("kind", version)), [true, true, false]);
    }
}
