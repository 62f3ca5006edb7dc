//! The images that kind and Argo CD publish, pulled through Docker, and the toolbox that is built beside them.

use std::{fs, path::PathBuf};

use super::{Image, KindImages, TOOLBOX, Toolchain, Versions, docker, layers};
use crate::command::Run;
use crate::error::{AtPath, Attempt, Error, Result};
use crate::{data, digest};

const DIGESTS: &str = "SYNCPROOF_IMAGE_DIGESTS";
const REGISTRY: &str = "registry:2.8.3";
/// `docker build` takes each from its own environment, where that has it.
const PROXY_SETTINGS: [&str; 6] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];

fn argocd_image(versions: Versions) -> String {
    format!("quay.io/argoproj/argocd:v{}", versions.argocd.version)
}

/// The SHA-256 that a list of `NAME:TAG@sha256:HEX` gives the image.
fn digest_in(list: &str, image: &str) -> Result<Option<String>> {
    let mut found = None;
    for entry in list.split([',', ' ', '\n']).filter(|entry| !entry.is_empty()) {
        let parts = entry.split_once("@sha256:").filter(|(_, hex)| hex.len() == 64 && hex::decode(hex).is_ok());
        let (name, hex) = parts.ok_or_else(|| Error::input(format!("{DIGESTS}: `{entry}` is not NAME:TAG@sha256:HEX")))?;
        found = (name == image).then(|| format!("sha256:{hex}")).or(found);
    }
    Ok(found)
}

fn chosen_digest(image: &str) -> Result<Option<String>> {
    digest_in(&std::env::var(DIGESTS).unwrap_or_default(), image)
}

pub fn references_for_argocd(versions: Versions) -> Result<[String; 2]> {
    let pinned =
        |image: String| Ok::<_, Error>(chosen_digest(&image)?.map_or(image.clone(), |digest| format!("{image}@{digest}")));
    Ok([pinned(argocd_image(versions))?, pinned(versions.argocd.redis_image().into())?])
}

impl Toolchain {
    pub(super) async fn published_images(&self, versions: Versions) -> Result<KindImages> {
        Ok(KindImages {
            node: self.pulled(&versions.kubernetes.node_image, versions.kubernetes.node_digest.as_deref()).await?,
            argocd: self.pulled(&argocd_image(versions), None).await?,
            redis: self.pulled(versions.argocd.redis_image(), None).await?,
            registry: self.pulled(REGISTRY, None).await?,
            toolbox: self.built_toolbox().await?,
            etcd: None,
        })
    }

    /// One cache can serve engines of two architectures.
    async fn archive_for_the_engine(&self, name: &str) -> PathBuf {
        match docker::architecture().await {
            "amd64" => self.archive_of(name),
            other => self.archive_of(&format!("{name}-{other}")),
        }
    }

    async fn pulled(&self, tagged: &str, pinned: Option<&str>) -> Result<Image> {
        // A bundle of format 1 holds the image under its tag, for a host that can pull no other.
        let is_bundled = self.archive_for_the_engine(tagged).await.exists();
        let (reference, name) = match chosen_digest(tagged)?.or(pinned.filter(|_| !is_bundled).map(Into::into)) {
            // Under a name of our own, so that the user's tag is neither trusted nor moved.
            Some(digest) => (format!("{tagged}@{digest}"), format!("syncproof.test/{tagged}-{}", digest::short(&digest))),
            None => (tagged.to_owned(), tagged.to_owned()),
        };
        self.cached(&name, self.archive_for_the_engine(&name).await, async |archive| {
            self.announce(&format!("pulling {reference}"));
            let way_out = |error| format!("{error}\nWith no image registry in reach, use --images assembled");
            let pulling = docker::cli().args(["pull", "--quiet", &reference]).text().await;
            pulling.map_err(|error| Error::action(format!("pull {reference}"), way_out(error)))?;
            docker::save(&reference, vec![name.clone()], archive).await
        })
        .await
    }

    async fn built_toolbox(&self) -> Result<Image> {
        let recipe = data::text("images/toolbox.Dockerfile");
        let architecture = docker::architecture().await;
        let kubectl = self.linux_program_key("kubectl", Versions::default(), architecture)?;
        let name = format!("syncproof.test/toolbox:{}", digest::short(format!("{recipe}{kubectl}")));
        self.cached(&name, self.archive_for_the_engine(&name).await, async |archive| {
            self.announce("building the toolbox image");
            let kubectl = self.linux_program("kubectl", Versions::default(), architecture).await?;
            let mut context = tar::Builder::new(Vec::new());
            layers::append(&mut context, "kubectl", &fs::read(&kubectl).at(&kubectl)?).at(&kubectl)?;
            layers::append(&mut context, "Dockerfile", recipe.as_bytes()).attempt("pack the toolbox's recipe")?;
            let mut build = docker::cli();
            build.args(["build", "--quiet", "--tag", &name]).args(PROXY_SETTINGS.map(|name| format!("--build-arg={name}")));
            build.arg("-").bytes(&context.into_inner().attempt("pack the toolbox's recipe")?).await?;
            docker::cli().args(["tag", &name, TOOLBOX]).text().await?;
            docker::save(&name, vec![name.clone(), TOOLBOX.into()], archive).await
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::digest_in;

    #[test]
    fn a_digest_goes_to_the_image_that_it_names_and_a_slip_is_refused() {
        let [node, other] = ["a", "b"].map(|digit| format!("sha256:{}", digit.repeat(64)));
        let list = format!("kindest/node:v1@{node}, redis:8@{other}\n");
        assert_eq!(digest_in(&list, "kindest/node:v1").unwrap(), Some(node));
        assert_eq!(digest_in(&list, "kindest/node:v2").unwrap(), None);
        assert!(digest_in("redis:8@sha256:abc", "other").unwrap_err().to_string().contains("is not NAME:TAG@sha256:HEX"));
    }
}
