//! One release of Argo CD or of Kubernetes, pinned or not.

use std::{path::PathBuf, sync::OnceLock};

use serde::Deserialize;

use super::{Platform, pins};

/// How the user came by a release.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Pinned,
    /// Named in full, and fetched from its makers.
    Published,
    /// The user's own program, or folder of programs.
    Path(PathBuf),
}

/// For a release that is not pinned, the fields after `version` are those of the nearest that is.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ArgoRelease {
    pub version: String,
    pub helm: HelmReleases,
    pub kustomize: String,
    redis_image: String,
    #[serde(skip)]
    pub origin: Origin,
    /// Set by the toolchain, at the first use of a release that is not pinned. `None` if its source was out of reach.
    #[serde(skip)]
    pub learnt: OnceLock<Option<Shipped>>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct HelmReleases {
    pub shipped: String,
    pub pinned: String,
    /// Checks the schemas that the pinned one breaks on.
    pub checker: Option<String>,
}

/// What comes with a release of Argo CD, by its own source.
#[derive(Clone, Debug, PartialEq)]
pub struct Shipped {
    pub helm: String,
    pub kustomize: String,
    pub redis_image: String,
    /// Its install manifest, in the cache.
    pub manifests: PathBuf,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct KubernetesRelease {
    pub version: String,
    pub node_image: String,
    /// Of the image's index, as `sha256:...`.
    pub node_digest: Option<String>,
    #[serde(skip)]
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Versions {
    pub argocd: &'static ArgoRelease,
    pub kubernetes: &'static KubernetesRelease,
}

fn minor(version: &str) -> &str {
    version.match_indices('.').nth(1).map_or(version, |(end, _)| &version[..end])
}

/// A release candidate counts as its release.
fn at_least(version: &str, wanted: &str) -> bool {
    let numbers = |version| minor(version).split('.').filter_map(|part| part.parse().ok()).collect::<Vec<u32>>();
    numbers(version) >= numbers(wanted)
}

impl Origin {
    pub fn path(&self) -> Option<&PathBuf> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    /// The word for `--argocd` or `--kubernetes` that chooses this release.
    pub fn written(&self, version: &str) -> String {
        match self {
            Self::Pinned => minor(version).into(),
            Self::Published => version.into(),
            Self::Path(path) => path.display().to_string(),
        }
    }
}

impl ArgoRelease {
    pub(super) fn unpinned(version: String, origin: Origin) -> Self {
        let mut release = Self { version, origin, ..pins().argocd[0].clone() };
        let nearest = release.nearest_pinned().clone();
        (release.helm, release.kustomize, release.redis_image) = (nearest.helm, nearest.kustomize, nearest.redis_image);
        release
    }

    /// The newest that is of no later minor version, or else the oldest.
    fn nearest_pinned(&self) -> &'static Self {
        let all = &pins().argocd;
        all.iter().find(|pinned| self.at_least(pinned.minor())).unwrap_or(&all[all.len() - 1])
    }

    pub fn minor(&self) -> &str {
        minor(&self.version)
    }

    /// Whether this release is the given `major.minor` or newer.
    pub fn at_least(&self, wanted: &str) -> bool {
        at_least(&self.version, wanted)
    }

    /// Also true of the user's own build of a pinned version.
    pub fn has_pins(&self) -> bool {
        self.nearest_pinned().version == self.version
    }

    pub fn shipped(&self) -> Option<&Shipped> {
        self.learnt.get()?.as_ref()
    }

    pub fn redis_image(&self) -> &str {
        self.shipped().map_or(&self.redis_image, |shipped| &shipped.redis_image)
    }

    /// What a report says when our Helm has rendered a chart, if it is not known to be the one that this release ships.
    pub fn helm_note(&self) -> Option<String> {
        let HelmReleases { shipped, pinned, .. } = &self.helm;
        let (used, version) = (if Platform::host() == Platform::OF_PACKAGES { pinned } else { shipped }, &self.version);
        match self.has_pins() {
            true => (used != shipped).then(|| format!("Helm {used} stood in for {shipped}, which Argo CD {version} ships")),
            false => self.shipped().is_none().then(|| format!("Helm {used} stood in for the one that Argo CD {version} ships")),
        }
    }

    /// What a report says when this release ran with the tools and definitions of another.
    pub fn borrowing_note(&self, has_own_manifests: bool) -> Option<String> {
        let borrowed = if has_own_manifests { "Helm and Kustomize" } else { "Helm, Kustomize, CRDs and argocd-cm" };
        let (version, nearest) = (&self.version, &self.nearest_pinned().version);
        (self.learnt.get() == Some(&None))
            .then(|| format!("the source of Argo CD {version} could not be had, so it ran with the {borrowed} of {nearest}"))
    }
}

impl KubernetesRelease {
    pub(super) fn unpinned(version: String, origin: Origin) -> Self {
        Self { node_image: format!("kindest/node:v{version}"), node_digest: None, version, origin }
    }

    pub fn minor(&self) -> &str {
        minor(&self.version)
    }

    /// Whether this release is the given `major.minor` or newer.
    pub fn at_least(&self, wanted: &str) -> bool {
        at_least(&self.version, wanted)
    }

    /// Also true of the user's own build of a pinned version.
    pub fn has_pins(&self) -> bool {
        pins().kubernetes.iter().any(|pinned| pinned.version == self.version)
    }
}

impl Default for Versions {
    fn default() -> Self {
        Self { argocd: &pins().argocd[0], kubernetes: &pins().kubernetes[0] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_compare_by_number() {
        assert!(!at_least("2.12.3", "3.1") && at_least("2.12.3", "2.9"));
        assert!(at_least("1.37.0-rc.1", "1.37") && !at_least("1.37.0-rc.1", "1.38"));
        assert_eq!(minor("1.37.0-rc.1"), "1.37");
    }

    #[test]
    fn a_release_out_of_reach_borrows_from_the_nearest_and_says_so() {
        for (version, nearest) in [("3.6.0", "3.4.3"), ("3.3.0", "3.3.6"), ("3.2.1", "3.1.9"), ("2.9.0", "2.12.3")] {
            let release = ArgoRelease::unpinned(version.into(), Origin::Path("argocd".into()));
            assert_eq!(release.borrowing_note(false), None);
            release.learnt.set(None).unwrap();
            assert!(release.borrowing_note(false).unwrap().ends_with(&format!("CRDs and argocd-cm of {nearest}")));
            assert!(release.helm_note().unwrap().contains("stood in for the one"));
        }
    }
}
