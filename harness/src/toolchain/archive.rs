//! Writes and reads an image in the format of `docker save`.

use std::{collections::HashMap, fs, io, io::Read, path::Path, path::PathBuf};

use oci_spec::image::{Arch, Config, ImageConfiguration, Os};
use serde::{Deserialize, Serialize};

use super::layers;
use crate::digest;

const LISTING: &str = "manifest.json";

/// One image of the listing, which is Docker's own and no OCI manifest. It names members of the archive.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListedImage {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Option<Vec<String>>,
}

/// An image to write, from layers that are uncompressed tar files.
pub(super) struct Assembly {
    pub tags: Vec<String>,
    pub layers: Vec<PathBuf>,
    pub config: Config,
}

impl Assembly {
    pub fn write(self, target: &Path) -> io::Result<()> {
        let mut archive = tar::Builder::new(fs::File::create(target)?);
        archive.sparse(false);
        let mut image = ImageConfiguration::default();
        image.set_architecture(Arch::Amd64).set_os(Os::Linux).set_config(Some(self.config));
        let mut layers = Vec::new();
        for layer in &self.layers {
            let sha256 = digest::sha256_of(fs::File::open(layer)?)?;
            archive.append_path_with_name(layer, blob_name(&sha256))?;
            layers.push(blob_name(&sha256));
            image.rootfs_mut().diff_ids_mut().push(format!("sha256:{sha256}"));
        }
        let image = serde_json::to_vec(&image)?;
        let config = blob_name(&digest::sha256(&image));
        layers::append(&mut archive, &config, &image)?;
        let listing = [ListedImage { config, repo_tags: Some(self.tags), layers: Some(layers) }];
        layers::append(&mut archive, LISTING, &serde_json::to_vec(&listing)?)?;
        archive.finish()
    }
}

fn blob_name(sha256: &str) -> String {
    format!("blobs/sha256/{sha256}")
}

/// The blobs of an archive's first image.
pub struct SavedImage {
    pub config: Vec<u8>,
    pub layers: Vec<Vec<u8>>,
}

impl SavedImage {
    pub fn read(archive: &Path) -> io::Result<Self> {
        let mut members = HashMap::new();
        for entry in tar::Archive::new(fs::File::open(archive)?).entries()? {
            let (mut entry, mut bytes) = (entry?, Vec::new());
            entry.read_to_end(&mut bytes)?;
            members.insert(entry.path()?.display().to_string(), bytes);
        }
        // Cloned, because an image may have the same layer twice.
        let member = |name: &str| members.get(name).cloned().ok_or_else(|| io::Error::other(format!("it lacks {name}")));
        let listing: Vec<ListedImage> = serde_json::from_slice(&member(LISTING)?)?;
        let image = listing.first().ok_or_else(|| io::Error::other("it holds no image"))?;
        let layers = image.layers.iter().flatten().map(|name| member(name)).collect::<io::Result<_>>()?;
        Ok(Self { config: member(&image.config)?, layers })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_written_image_is_read_back() {
        let folder = tempfile::tempdir().unwrap();
        let (layer, archive) = (folder.path().join("layer.tar"), folder.path().join("image.tar"));
        fs::write(&layer, "files").unwrap();
        let config = serde_json::from_value(json!({"Cmd": ["sh"]})).unwrap();
        Assembly { tags: vec!["shop:1".into()], layers: vec![layer.clone(), layer], config }.write(&archive).unwrap();

        let saved = SavedImage::read(&archive).unwrap();
        assert_eq!(saved.layers, [b"files"; 2]);
        let diff_id = format!("sha256:{}", digest::sha256("files"));
        let rootfs = json!({"type": "layers", "diff_ids": [diff_id, diff_id]});
        let expected = json!({"architecture": "amd64", "os": "linux", "config": {"Cmd": ["sh"]}, "rootfs": rootfs});
        assert_eq!(serde_json::from_slice::<Value>(&saved.config).unwrap(), expected);
    }
}
