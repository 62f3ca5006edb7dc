//! Learns what comes with a release of Argo CD that is not pinned, from two files of its source.

use std::{fs, path::Path, path::PathBuf};

use regex::Regex;

use super::{Toolchain, download::makers_url};
use crate::error::{Error, Result};
use crate::files;
use crate::pins::{ArgoRelease, Shipped, pins};

const TOOLS: &str = "hack/tool-versions.sh";
const MANIFESTS: &str = "manifests/core-install.yaml";

impl Toolchain {
    /// `None` for a release whose pins say it all, and for the user's own program when its source is out of reach.
    pub async fn shipped(&self, release: &'static ArgoRelease) -> Result<Option<&'static Shipped>> {
        if release.has_pins() {
            return Ok(None);
        }
        let folder = self.cache.join("programs").join(format!("argocd-{}-source", release.version));
        let _lock = files::lock(self.cache.join("locks").join(files::name(&folder))).await?;
        if release.learnt.get().is_none() {
            let learnt = match self.learn(&release.version, &folder).await {
                Err(error @ Error::Action { .. }) if release.origin.path().is_some() => {
                    self.announce(&format!("{error}; using the tools of the nearest pinned Argo CD"));
                    None
                }
                learnt => Some(learnt?),
            };
            release.learnt.get_or_init(|| learnt);
        }
        Ok(release.shipped())
    }

    async fn learn(&self, version: &str, folder: &Path) -> Result<Shipped> {
        let [tools, manifests] = [TOOLS, MANIFESTS].map(|path| folder.join(files::name(path.as_ref())));
        let cached = || read(&fs::read_to_string(&tools).ok()?, &fs::read_to_string(&manifests).ok()?, manifests.clone()).ok();
        if let Some(shipped) = cached() {
            return Ok(shipped);
        }
        self.announce(&format!("downloading the manifests of Argo CD {version}"));
        let url = |path| makers_url(&format!("{}/{path}", pins().argocd_source.replace("@version@", version)));
        let of_release = |error| match error {
            Error::Action { action, cause } => Error::action(format!("{action} for Argo CD {version}"), cause),
            other => other,
        };
        let tools_text = self.download_text(&url(TOOLS)?).await.map_err(of_release)?;
        let manifests_text = self.download_text(&url(MANIFESTS)?).await.map_err(of_release)?;
        let shipped = read(&tools_text, &manifests_text, manifests.clone()).map_err(of_release)?;
        files::write(&tools, tools_text)?;
        files::write(&manifests, manifests_text).map(|()| shipped)
    }
}

fn read(tools: &str, manifests_text: &str, manifests: PathBuf) -> Result<Shipped> {
    // Old releases have two of a tool, and list the one in use last.
    let last = |pattern: &str, text: &str, what: &str| {
        let found = Regex::new(pattern).expect("a valid pattern").captures_iter(text).last().map(|found| found[1].to_owned());
        found.ok_or_else(|| Error::action(format!("find the {what}"), "its source does not name one"))
    };
    let version_of =
        |tool: &str| last(&format!(r#"(?mi-u)^{tool}\d*_version=["']?v?(\d[\w.-]*)"#), tools, &format!("version of {tool}"));
    Ok(Shipped {
        helm: version_of("helm")?,
        kustomize: version_of("kustomize")?,
        redis_image: last(r"(?m-u)^ +(?:- )?image: ((?:[\w.:/-]+/)?redis:[\w.:@-]+)$", manifests_text, "image of Redis")?,
        manifests,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tools_are_found_under_each_of_their_spellings() {
        let manifests = "        image: quay.io/argoproj/argocd:v3\n        image: mirror.example/library/redis:8.2.3-alpine\n";
        for helm in ["helm2_version=2.17.0\nhelm3_version=4.2.1", "helm4_version=4.2.1", "HELM_VERSION=4.2.1"] {
            let shipped = read(&format!("# helm_version=1\n{helm}\nkustomize5_version=5.8.1\n"), manifests, "".into()).unwrap();
            assert_eq!([shipped.helm, shipped.kustomize], ["4.2.1", "5.8.1"]);
            assert_eq!(shipped.redis_image, "mirror.example/library/redis:8.2.3-alpine");
        }
        assert!(read("<html>", manifests, "".into()).unwrap_err().to_string().contains("version of helm"));
    }
}
