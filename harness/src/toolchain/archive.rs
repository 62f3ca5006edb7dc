//! Writes and reads an image in the format of `docker save`.

use std::{collections::HashMap, collections::HashSet, fs, io, io::Read, path::Path, path::PathBuf};

use oci_spec::image::{Arch, Config, ImageConfiguration, Os};
use serde::{Deserialize, Serialize};

use super::layers;
use crate::error::{AtPath, Result};
use crate::{digest, files};

const LISTING: &str = "manifest.json";
/// Where these are, loaders go by them and not by the listing. The containerd store's index names platforms that it never pulled.
const INDEXES: [&str; 3] = ["index.json", "oci-layout", "repositories"];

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

/// What an archive holds, as far as its headers and its listing tell.
pub(super) struct Contents {
    image: ListedImage,
    pub has_index: bool,
}

impl Contents {
    /// Fails unless some image in the archive has all its parts.
    pub fn of(archive: &Path) -> io::Result<Self> {
        let (mut names, mut listing, length) = (HashSet::new(), Vec::<ListedImage>::new(), archive.metadata()?.len());
        for entry in tar::Archive::new(fs::File::open(archive)?).entries_with_seek()? {
            let entry = entry?;
            let name = entry.path()?.display().to_string();
            if entry.raw_file_position() + entry.size() > length {
                return Err(io::Error::other("it is cut short"));
            } else if name == LISTING {
                listing = serde_json::from_reader::<_, Option<_>>(entry)?.unwrap_or_default();
            }
            names.insert(name);
        }
        let is_whole =
            |image: &ListedImage| image.layers.iter().flatten().chain([&image.config]).all(|part| names.contains(part));
        let image =
            listing.into_iter().find(is_whole).ok_or_else(|| io::Error::other("it holds no image with all its layers"))?;
        Ok(Self { image, has_index: INDEXES.iter().any(|index| names.contains(*index)) })
    }
}

/// Rewrites an archive as one image with a listing and no index. Empty `tags` keep those that it has.
pub(super) fn flatten(archive: &Path, tags: Vec<String>) -> Result<()> {
    let copy = |target: &mut fs::File| {
        let (mut image, mut flat) = (Contents::of(archive)?.image, tar::Builder::new(target));
        for entry in tar::Archive::new(fs::File::open(archive)?).entries_with_seek()? {
            let entry = entry?;
            if !INDEXES.iter().chain([&LISTING]).any(|name| entry.path_bytes() == name.as_bytes()) {
                let (mut header, path) = (entry.header().clone(), entry.path()?.into_owned());
                flat.append_data(&mut header, path, entry)?;
            }
        }
        image.repo_tags = if tags.is_empty() { image.repo_tags } else { Some(tags) };
        layers::append(&mut flat, LISTING, &serde_json::to_vec(&[image])?)?;
        flat.finish()
    };
    files::write_with(archive, |target| copy(target).at(archive))
}

/// Fails unless the archive is whole, and each blob is what its name says.
pub(super) fn verify(archive: &Path) -> io::Result<()> {
    Contents::of(archive)?;
    for entry in tar::Archive::new(fs::File::open(archive)?).entries_with_seek()? {
        let entry = entry?;
        let name = entry.path()?.display().to_string();
        if entry.size() > 0 && name.starts_with(&blob_name("")) && name != blob_name(&digest::sha256_of(entry)?) {
            return Err(io::Error::other(format!("{name} does not match its checksum")));
        }
    }
    Ok(())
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

    /// As the containerd store saves an image of which it has pulled one platform.
    fn saved(folder: &Path, layer: Option<&str>) -> PathBuf {
        let (path, [config, listed]) = (folder.join("saved.tar"), ["{}", "files"].map(|blob| blob_name(&digest::sha256(blob))));
        let listing =
            json!([{"Config": blob_name("absent"), "Layers": []}, {"Config": config, "RepoTags": null, "Layers": [listed]}]);
        let (mut archive, listing) = (tar::Builder::new(fs::File::create(&path).unwrap()), listing.to_string());
        let members = [("index.json", "{}"), ("oci-layout", "{}"), (LISTING, &listing), (&config, "{}")];
        for (name, text) in members.into_iter().chain(layer.map(|text| (listed.as_str(), text))) {
            layers::append(&mut archive, name, text.as_bytes()).unwrap();
        }
        archive.finish().map(|()| path).unwrap()
    }

    #[test]
    fn a_flat_archive_has_the_one_whole_image_under_our_name_and_no_index() {
        let folder = tempfile::tempdir().unwrap();
        let archive = saved(folder.path(), Some("files"));
        assert!(Contents::of(&archive).unwrap().has_index);
        flatten(&archive, vec!["shop:1".into()]).and_then(|()| flatten(&archive, Vec::new())).unwrap();
        let contents = Contents::of(&archive).unwrap();
        assert_eq!((contents.has_index, contents.image.repo_tags), (false, Some(vec!["shop:1".into()])));
        assert_eq!(SavedImage::read(&archive).unwrap().layers, [b"files"]);
        verify(&archive).unwrap();
    }

    #[test]
    fn a_missing_a_changed_and_a_cut_layer_are_each_found() {
        let folder = tempfile::tempdir().unwrap();
        let fault = |archive: &Path| verify(archive).unwrap_err().to_string();
        assert_eq!(fault(&saved(folder.path(), None)), "it holds no image with all its layers");
        assert!(fault(&saved(folder.path(), Some("other"))).ends_with("does not match its checksum"));
        let archive = saved(folder.path(), Some("files"));
        fs::File::options().write(true).open(&archive).unwrap().set_len(9 * 512 + 2).unwrap();
        assert_eq!(fault(&archive), "it is cut short");
    }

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
