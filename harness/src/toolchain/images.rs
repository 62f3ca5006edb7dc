//! The images of a kind cluster, as archives in the cache. Published and assembled ones differ
//! only in how the archive comes to be.

use std::{collections::BTreeMap, fs, path::Path, path::PathBuf, sync::LazyLock};

use futures::future::{BoxFuture, FutureExt};
use oci_spec::image::Config;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Toolchain, Versions, archive, archive::Assembly, layers, published};
use crate::command::Run;
use crate::error::{AtPath, Attempt, Error, Result};
use crate::{data, digest, files};

pub const TOOLBOX: &str = "syncproof.test/toolbox:1";
const DEFAULT_PATH: &str = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImageSource {
    /// The images that kind and Argo CD publish.
    #[default]
    Published,
    /// Images built from Debian and conda-forge packages.
    Assembled,
}

#[derive(Clone, Debug)]
pub struct Image {
    pub name: String,
    /// In the format of `docker save`.
    pub archive: PathBuf,
    /// Images that belong inside this one's container runtime.
    pub preload: Vec<Image>,
}

impl Image {
    /// Takes a damaged archive out of the cache, and fails with that news.
    pub async fn discard_if_damaged(&self) -> Result<()> {
        let path = self.archive.clone();
        files::blocking(move || {
            archive::verify(&path).or_else(|fault| {
                fs::remove_file(&path).at(&path)?;
                let cause = format!("{fault}. It has been removed from the cache, and the next run makes it anew");
                Err(Error::action(format!("load {}", path.display()), cause))
            })
        })
        .await
    }
}

#[derive(Clone, Debug)]
pub struct KindImages {
    pub node: Image,
    pub argocd: Image,
    pub redis: Image,
    pub registry: Image,
    pub toolbox: Image,
    /// Set when the node holds another etcd than the one kubeadm names.
    pub etcd: Option<String>,
}

#[derive(Deserialize)]
struct Recipes {
    layers: BTreeMap<String, layers::Recipe>,
    images: BTreeMap<String, ImageRecipe>,
}

#[derive(Deserialize, Serialize, Default)]
#[serde(default)]
struct ImageRecipe {
    layers: Vec<String>,
    tags: Vec<String>,
    preload: Vec<String>,
    /// Kept as it is written, because the image's name is a hash of the recipe's text.
    config: Map<String, Value>,
}

impl ImageRecipe {
    fn config(&self) -> serde_json::Result<Config> {
        let mut config: Config = serde_json::from_value(self.config.clone().into())?;
        if config.env().is_none() {
            config.set_env(Some(vec![DEFAULT_PATH.into()]));
        }
        Ok(config)
    }
}

static RECIPES: LazyLock<Recipes> = LazyLock::new(|| data::parsed("images/recipes.yaml"));

impl Toolchain {
    pub async fn kind_images(&self, source: ImageSource, versions: Versions) -> Result<KindImages> {
        self.prepare_images(source, versions).await?;
        if source == ImageSource::Published {
            return self.published_images(versions).await;
        }
        let assemble = |name| self.assembled(name, versions);
        let (node, argocd, registry) = tokio::try_join!(assemble("node"), assemble("argocd"), assemble("registry"))?;
        let etcd = RECIPES.images["control-plane"].tags.iter().find(|tag| tag.contains("/etcd:")).cloned();
        Ok(KindImages { node, redis: argocd.clone(), argocd, registry, toolbox: assemble("toolbox").await?, etcd })
    }

    /// What a cluster that is not ours runs for Argo CD and for Redis. It must be able to pull them, or hold them already.
    pub async fn names_for_argocd(&self, source: ImageSource, versions: Versions) -> Result<[String; 2]> {
        match source {
            ImageSource::Published => published::references_for_argocd(versions),
            ImageSource::Assembled => self.assembled("argocd", versions).await.map(|image| [image.name.clone(), image.name]),
        }
    }

    /// `key` tells archives apart.
    pub(super) fn archive_of(&self, key: &str) -> PathBuf {
        self.cache.join("images").join(format!("{}.tar", key.replace(['/', ':', '@'], "_")))
    }

    /// Runs `make` unless the archive is in the cache, and whole.
    pub(super) async fn cached(
        &self,
        name: &str,
        archive: PathBuf,
        make: impl AsyncFnOnce(&Path) -> Result<()>,
    ) -> Result<Image> {
        let _lock = files::lock(self.cache.join("locks").join(files::name(&archive))).await?;
        match archive::Contents::of(&archive) {
            // An earlier release cached what `docker save` wrote, and its bundles hold the same.
            Ok(contents) if contents.has_index => {
                let archive = archive.clone();
                files::blocking(move || archive::flatten(&archive, Vec::new())).await?
            }
            Ok(_) => {}
            Err(_) => {
                let partial = archive.with_extension("partial");
                files::write(&partial, "")?;
                tracing::info!(image = name, "not in the cache");
                make(&partial).await.inspect_err(|_| drop(fs::remove_file(&partial)))?;
                tracing::info!(image = name, "cached");
                fs::rename(&partial, &archive).at(&archive)?;
            }
        }
        Ok(Image { name: name.into(), archive, preload: Vec::new() })
    }

    fn assembled<'a>(&'a self, role: &'a str, versions: Versions) -> BoxFuture<'a, Result<Image>> {
        async move {
            let recipe = &RECIPES.images[role];
            let preload = futures::future::try_join_all(recipe.preload.iter().map(|role| self.assembled(role, versions))).await?;
            let mut inputs: Vec<_> = recipe.layers.iter().map(|layer| self.layer_key(&RECIPES.layers[layer], versions)).collect();
            inputs.extend(preload.iter().map(|image| image.name.clone()));
            inputs.push(crate::yaml::to_string(recipe));
            if recipe.tags.iter().any(|tag| tag.starts_with("kubeadm:")) {
                inputs.push(versions.kubernetes.version.clone());
            }
            let name = format!("syncproof.test/{role}:{}", digest::short(inputs.concat()));
            let make = self.assemble(name.clone(), recipe, versions);
            let image = self
                .cached(&name, self.archive_of(&name), async move |archive| {
                    make.await.and_then(|image| image.write(archive).at(archive))
                })
                .await?;
            Ok(Image { preload, ..image })
        }
        .boxed()
    }

    async fn assemble(&self, name: String, recipe: &'static ImageRecipe, versions: Versions) -> Result<Assembly> {
        let config = recipe.config().attempt(format!("read the recipe of {name}"))?;
        let mut assembly = Assembly { tags: vec![name], layers: Vec::new(), config };
        for layer in &recipe.layers {
            assembly.layers.push(self.layer(layer, &RECIPES.layers[layer], versions).await?);
        }
        for tag in &recipe.tags {
            assembly.tags.push(match tag.strip_prefix("kubeadm:") {
                Some(component) => self.kubeadm_image(component, versions).await?,
                None => tag.clone(),
            });
        }
        Ok(assembly)
    }

    async fn kubeadm_image(&self, component: &str, versions: Versions) -> Result<String> {
        let mut kubeadm = crate::command::command(self.program("kubeadm", versions).await?);
        let names =
            kubeadm.args(["config", "images", "list", "--kubernetes-version", &versions.kubernetes.version]).text().await?;
        let name = names.lines().find(|name| name.contains(&format!("/{component}:")));
        name.map(str::to_owned).ok_or_else(|| Error::action(format!("name the image of {component}"), "kubeadm does not list it"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_of_a_recipe_reaches_its_image() {
        for (role, recipe) in &RECIPES.images {
            let mut written = recipe.config.clone();
            written.entry("Env").or_insert(vec![DEFAULT_PATH].into());
            assert_eq!(serde_json::to_value(recipe.config().unwrap()).unwrap(), Value::Object(written), "{role}");
        }
    }
}
