//! Fills the mirror's registry, and points the nodes at it.

use std::{collections::BTreeSet, collections::HashMap, io::Read, path::Path};

use http::HeaderValue;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::{Client, Reference, secrets::RegistryAuth};
use serde_json::{Value, json};

use super::{Nodes, services::REGISTRY_PORT, services::Service};
use crate::cluster::{ClusterSpec, docker};
use crate::command::Run;
use crate::error::{AtPath, Attempt, Error, Result};
use crate::model::{Json, REGISTRY};
use crate::toolchain::{KindImages, TOOLBOX};
use crate::{digest, files};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const ACCEPTED: [&str; 4] = [
    MANIFEST,
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];

struct Mirror {
    client: Client,
    address: String,
}

pub async fn start(nodes: &Nodes, spec: &ClusterSpec<'_>, images: &KindImages) -> Result<Service> {
    let (service, port) = Service::registry(&nodes.engine.provide(spec.toolchain, &images.registry).await?, &nodes.name).await?;
    let address = format!("127.0.0.1:{port}");
    // Like Docker, speak plain HTTP to a registry on loopback.
    let hosts = spec.mirrored.iter().filter_map(|image| image.split('/').next());
    let on_loopback = hosts.filter(|host| matches!(host.split(':').next(), Some("localhost" | "127.0.0.1")));
    let protocol = ClientProtocol::HttpsExcept(on_loopback.chain([address.as_str()]).map(Into::into).collect());
    let config = ClientConfig { protocol, use_monolithic_push: true, no_proxy: Some("127.0.0.1".into()), ..Default::default() };
    let mirror = Mirror { client: Client::new(config), address };
    let parse = |image: &str| image.parse::<Reference>().attempt(format!("read the image name {image}"));
    mirror.push_archive(&images.toolbox.archive, &parse(TOOLBOX)?).await?;
    let mut origins = BTreeSet::from([parse(TOOLBOX)?.registry().to_owned()]);
    for written in spec.mirrored {
        let image = parse(written)?;
        // Saving an image changes its digest, so one that is pinned must come from its registry.
        if image.digest().is_none() && nodes.engine.0.inspect_image(written).await.is_ok() {
            mirror.push_archive(&nodes.save_from_engine(written).await?, &image).await?;
        } else {
            mirror.copy(&image, image.tag()).await?;
        }
        origins.insert(image.registry().into());
    }
    let inside = format!("http://{}:{REGISTRY_PORT}/v2", nodes.engine.address_of(&service.name).await?);
    for (host, folder) in
        origins.iter().map(|origin| (origin.as_str(), folder_for(origin))).chain([(REGISTRY, folder_for(REGISTRY))])
    {
        let hosts = format!("[host.\"{inside}/{folder}\"]\ncapabilities = [\"pull\", \"resolve\"]\noverride_path = true\n");
        let script = r#"mkdir -p "/etc/containerd/certs.d/$1" && cat >"/etc/containerd/certs.d/$1/hosts.toml""#;
        for node in &nodes.names {
            docker::exec(node).args(["sh", "-c", script, "sh", host]).bytes(hosts.as_bytes()).await?;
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

    async fn push_manifest(&self, image: &Reference, tag: &str, manifest: &[u8], media_type: &str) -> Result<()> {
        let media_type = HeaderValue::from_str(media_type).attempt(format!("mirror {image}"))?;
        for place in self.places(image, tag) {
            self.client
                .push_manifest_raw(&place, manifest.to_vec(), media_type.clone())
                .await
                .attempt(format!("mirror {image}"))?;
        }
        Ok(())
    }

    async fn push_archive(&self, archive: &Path, image: &Reference) -> Result<()> {
        let path = archive.to_owned();
        let mut members = files::blocking(move || read_members(&path).at(&path)).await?;
        let index: Value = serde_json::from_slice(&members.remove("manifest.json").unwrap_or_default())
            .attempt(format!("read {}", archive.display()))?;
        let mut descriptors = Vec::new();
        for name in std::iter::once(index.text("/0/Config")).chain(index.texts("/0/Layers")) {
            let bytes = members
                .get(name)
                .cloned()
                .ok_or_else(|| Error::action(format!("read {}", archive.display()), format!("it lacks {name}")))?;
            let media_type = match descriptors.len() {
                0 => "application/vnd.oci.image.config.v1+json",
                _ if bytes.starts_with(&[0x1f, 0x8b]) => "application/vnd.oci.image.layer.v1.tar+gzip",
                _ => "application/vnd.oci.image.layer.v1.tar",
            };
            let digest = format!("sha256:{}", digest::sha256(&bytes));
            descriptors.push(json!({"mediaType": media_type, "digest": digest, "size": bytes.len()}));
            self.push_blob(image, bytes, &digest).await?;
        }
        let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": descriptors.remove(0), "layers": descriptors});
        self.push_manifest(image, image.tag().unwrap_or("latest"), manifest.to_string().as_bytes(), MANIFEST).await
    }

    /// Copies manifests byte for byte, so that digests stay what they were.
    async fn copy(&self, image: &Reference, tag: Option<&str>) -> Result<()> {
        let action = format!("copy {image} into the mirror");
        let (bytes, digest) = self.client.pull_manifest_raw(image, &RegistryAuth::Anonymous, &ACCEPTED).await.attempt(&action)?;
        let manifest: Value = serde_json::from_slice(&bytes).attempt(&action)?;
        for member in manifest.list("/manifests") {
            Box::pin(self.copy(&image.clone_with_digest(member.text("/digest").into()), None)).await?;
        }
        for blob in manifest.list("/layers").iter().chain(manifest.get("config")) {
            let mut content = Vec::new();
            self.client.pull_blob(image, blob.text("/digest"), &mut content).await.attempt(&action)?;
            self.push_blob(image, content, blob.text("/digest")).await?;
        }
        let media_type = manifest["mediaType"].as_str().unwrap_or(ACCEPTED[usize::from(manifest.has("/manifests"))]);
        self.push_manifest(image, tag.unwrap_or(&digest), &bytes, media_type).await
    }
}

fn read_members(archive: &Path) -> std::io::Result<HashMap<String, Vec<u8>>> {
    let mut members = HashMap::new();
    for entry in tar::Archive::new(std::fs::File::open(archive)?).entries()? {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        entry.read_to_end(&mut bytes)?;
        members.insert(entry.path()?.display().to_string(), bytes);
    }
    Ok(members)
}
