//! Fills the mirror's registry, and points the nodes at it.

use std::{collections::BTreeSet, path::Path};

use http::HeaderValue;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::manifest::{IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE};
use oci_client::{Client, Reference};
use oci_spec::image::{Descriptor, ImageIndex, ImageManifest, ImageManifestBuilder, MediaType, SCHEMA_VERSION, Sha256Digest};
use serde::Deserialize;

use super::{Nodes, loading, services::REGISTRY_PORT, services::Registry};
use crate::cluster::{ClusterSpec, docker};
use crate::error::{AtPath, Attempt, Result};
use crate::model::REGISTRY;
use crate::outward::Environment;
use crate::sources::ImageOrigin;
use crate::toolchain::{KindImages, SavedImage, TOOLBOX};
use crate::{digest, files};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// What a tag or a digest names. Docker's two formats have the same fields as these.
#[derive(Deserialize)]
#[serde(untagged, expecting = "the registry sent neither an image's manifest nor an index")]
enum Manifest {
    Index(Box<ImageIndex>),
    Image(Box<ImageManifest>),
}

struct Mirror {
    client: Client,
    address: String,
}

pub async fn start(nodes: &Nodes, spec: &ClusterSpec<'_>, images: &KindImages) -> Result<Registry> {
    let service = Registry::start(&loading::provide(spec.toolchain, &images.registry).await?, &nodes.name).await?;
    let address = service.address.clone();
    let settings = Environment::of_user().registry_settings()?;
    let config = ClientConfig { protocol: ClientProtocol::Http, use_monolithic_push: true, ..settings };
    let mirror = Mirror { client: Client::new(config), address };
    let parse = |image: &str| image.parse::<Reference>().attempt(format!("read the image name {image}"));
    mirror.push_archive(&images.toolbox.archive, &parse(TOOLBOX)?).await?;
    let mut origins = BTreeSet::from([parse(TOOLBOX)?.registry().to_owned()]);
    for written in spec.mirrored {
        let image = parse(written)?;
        // Saving an image changes its digest, so one that is pinned must come from its registry.
        if image.digest().is_none() && docker::has_image(written).await {
            mirror.push_archive(&nodes.save_from_engine(written).await?, &image).await?;
        } else {
            mirror.copy(&image, image.tag()).await?;
        }
        origins.insert(image.registry().into());
    }
    let inside = format!("http://{}:{REGISTRY_PORT}/v2", docker::address_of(&service.name).await?);
    for (host, folder) in
        origins.iter().map(|origin| (origin.as_str(), folder_for(origin))).chain([(REGISTRY, folder_for(REGISTRY))])
    {
        let hosts = format!("[host.\"{inside}/{folder}\"]\ncapabilities = [\"pull\", \"resolve\"]\noverride_path = true\n");
        for node in &nodes.names {
            docker::write_file(node, &format!("/etc/containerd/certs.d/{host}/hosts.toml"), &hosts).await?;
        }
    }
    Ok(service)
}

/// Each origin has a folder of its own, so that equal paths on two hosts stay two images.
fn folder_for(host: &str) -> String {
    host.replace(':', "-").to_lowercase()
}

impl Mirror {
    /// An image is served under its original name, and under the mirror's.
    fn places(&self, image: &Reference, tag: &str) -> [Reference; 2] {
        let place = |host| (self.address.clone(), format!("{}/{}", folder_for(host), image.repository()));
        [image.registry(), REGISTRY].map(place).map(|(registry, repository)| match tag.contains(':') {
            true => Reference::with_digest(registry, repository, tag.into()),
            false => Reference::with_tag(registry, repository, tag.into()),
        })
    }

    async fn push_blob(&self, image: &Reference, bytes: Vec<u8>, digest: &str) -> Result<()> {
        let [original, under_mirror] = self.places(image, "any");
        self.client.push_blob(&original, bytes, digest).await.attempt(format!("mirror a layer of {image}"))?;
        self.client.mount_blob(&under_mirror, &original, digest).await.map(drop).attempt(format!("mirror a layer of {image}"))
    }

    async fn push_manifest(&self, image: &Reference, tag: &str, manifest: &[u8], media_type: MediaType) -> Result<()> {
        let media_type = HeaderValue::from_str(media_type.as_ref()).attempt(format!("mirror {image}"))?;
        for place in self.places(image, tag) {
            self.client
                .push_manifest_raw(&place, manifest.to_vec(), media_type.clone())
                .await
                .attempt(format!("mirror {image}"))?;
        }
        Ok(())
    }

    async fn push_described(&self, image: &Reference, media_type: MediaType, bytes: Vec<u8>) -> Result<Descriptor> {
        let sha256: Sha256Digest = digest::sha256(&bytes).parse().attempt(format!("mirror a layer of {image}"))?;
        let descriptor = Descriptor::new(media_type, bytes.len() as u64, sha256);
        self.push_blob(image, bytes, descriptor.digest().as_ref()).await.map(|()| descriptor)
    }

    async fn push_archive(&self, archive: &Path, image: &Reference) -> Result<()> {
        tracing::info!(%image, "mirroring from an archive");
        let (path, action) = (archive.to_owned(), format!("mirror {image}"));
        let saved = files::blocking(move || SavedImage::read(&path).at(&path)).await?;
        let config = self.push_described(image, MediaType::ImageConfig, saved.config).await?;
        let mut layers = Vec::new();
        for layer in saved.layers {
            let media_type = if layer.starts_with(&GZIP_MAGIC) { MediaType::ImageLayerGzip } else { MediaType::ImageLayer };
            layers.push(self.push_described(image, media_type, layer).await?);
        }
        let manifest = ImageManifestBuilder::default().schema_version(SCHEMA_VERSION).media_type(MediaType::ImageManifest);
        let manifest = manifest.config(config).layers(layers).build().attempt(&action)?;
        let bytes = serde_json::to_vec(&manifest).attempt(&action)?;
        self.push_manifest(image, image.tag().unwrap_or("latest"), &bytes, MediaType::ImageManifest).await
    }

    /// Copies manifests byte for byte, so that digests stay what they were.
    async fn copy(&self, image: &Reference, tag: Option<&str>) -> Result<()> {
        tracing::info!(%image, "mirroring from its registry");
        let action = format!("copy {image} into the mirror");
        let (manifest, index) = (MediaType::ImageManifest, MediaType::ImageIndex);
        let accepted = [manifest.as_ref(), index.as_ref(), IMAGE_MANIFEST_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE];
        let origin = ImageOrigin::of(image).await?;
        let (bytes, digest) = origin.manifest(&accepted).await?;
        let media_type = match serde_json::from_slice(&bytes).attempt(&action)? {
            Manifest::Index(index) => {
                for member in index.manifests() {
                    Box::pin(self.copy(&image.clone_with_digest(member.digest().to_string()), None)).await?;
                }
                index.media_type().clone().unwrap_or(MediaType::ImageIndex)
            }
            Manifest::Image(manifest) => {
                for blob in manifest.layers().iter().chain([manifest.config()]) {
                    let digest: &str = blob.digest().as_ref();
                    self.push_blob(image, origin.blob(digest).await?, digest).await?;
                }
                manifest.media_type().clone().unwrap_or(MediaType::ImageManifest)
            }
        };
        self.push_manifest(image, tag.unwrap_or(&digest), &bytes, media_type).await
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn dockers_formats_are_read_and_keep_their_media_types() {
        let digest = format!("sha256:{}", digest::sha256(""));
        let platform = json!({"architecture": "unknown", "os": "unknown"});
        let member = json!({"mediaType": IMAGE_MANIFEST_MEDIA_TYPE, "digest": digest, "size": 0, "platform": platform});
        let list = json!({"schemaVersion": 2, "mediaType": IMAGE_MANIFEST_LIST_MEDIA_TYPE, "manifests": [member]});
        let Ok(Manifest::Index(index)) = serde_json::from_value(list) else { panic!("a list is an index") };
        assert_eq!(index.media_type(), &Some(IMAGE_MANIFEST_LIST_MEDIA_TYPE.into()));

        let blob = json!({"mediaType": "application/vnd.docker.container.image.v1+json", "digest": digest, "size": 0});
        let image = json!({"schemaVersion": 2, "mediaType": IMAGE_MANIFEST_MEDIA_TYPE, "config": blob, "layers": [blob]});
        let Ok(Manifest::Image(image)) = serde_json::from_value(image) else { panic!("a manifest is an image's") };
        assert_eq!(image.media_type(), &Some(IMAGE_MANIFEST_MEDIA_TYPE.into()));

        assert!(serde_json::from_value::<Manifest>(json!({"schemaVersion": 1, "fsLayers": []})).is_err());
    }
}
