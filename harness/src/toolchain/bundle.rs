//! Carries programs and images to a host with no network.

use std::{fs, io, path::Path, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Toolchain, layers};
use crate::error::{AtPath, Error, Result};
use crate::{digest, files};

const FORMAT: u32 = 1;
const INDEX: &str = "bundle.json";

#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    /// SHA-256 of each regular file, by its path in the cache.
    files: std::collections::BTreeMap<PathBuf, String>,
}

fn checksums(root: &Path, entries: &[PathBuf]) -> Result<Index> {
    let mut index = Index { format: FORMAT, files: Default::default() };
    for entry in entries.iter().flat_map(|entry| ignore::WalkBuilder::new(entry).standard_filters(false).build()) {
        let entry = entry.map_err(io::Error::other).at(root)?;
        if entry.file_type().is_some_and(|kind| kind.is_file()) {
            let sha256 = fs::File::open(entry.path()).and_then(digest::sha256_of).at(entry.path())?;
            index.files.insert(entry.path().strip_prefix(root).unwrap_or(entry.path()).into(), sha256);
        }
    }
    Ok(index)
}

impl Toolchain {
    /// Writes the given program folders and image archives, all from the cache, into one file.
    pub fn export(&self, entries: &[PathBuf], bundle: &Path) -> Result<()> {
        let index = serde_json::to_vec(&checksums(&self.cache, entries)?).map_err(io::Error::from).at(bundle)?;
        files::write_with(bundle, |file| {
            let mut archive = tar::Builder::new(file);
            archive.follow_symlinks(false);
            layers::append(&mut archive, INDEX, &index).at(bundle)?;
            for entry in entries {
                let name = entry.strip_prefix(&self.cache).unwrap_or(entry);
                if entry.is_dir() { archive.append_dir_all(name, entry) } else { archive.append_path_with_name(entry, name) }
                    .at(entry)?;
            }
            archive.finish().at(bundle)
        })
    }

    /// Verifies a bundle whole before any of it enters the cache. Returns how many entries it held.
    pub fn import(&self, bundle: &Path) -> Result<usize> {
        let refusal = |cause: String| Error::input(format!("{} cannot be imported: {cause}", bundle.display()));
        fs::create_dir_all(&self.cache).at(&self.cache)?;
        let staging = tempfile::tempdir_in(&self.cache).at(&self.cache)?;
        let unpacked = fs::File::open(bundle).and_then(|file| tar::Archive::new(file).unpack(staging.path()));
        unpacked.map_err(|error| refusal(crate::error::with_causes(&error)))?;
        let index = fs::read(staging.path().join(INDEX)).ok().and_then(|bytes| serde_json::from_slice::<Index>(&bytes).ok());
        let index = index.ok_or_else(|| refusal("it was not made by `syncproof images export`".into()))?;
        if index.format > FORMAT {
            return Err(refusal(format!(
                "its format is {}, and this release reads up to {FORMAT}; upgrade syncproof",
                index.format
            )));
        }
        let mut entries = Vec::new();
        for shelf in ["programs", "images"].map(|shelf| staging.path().join(shelf)) {
            if fs::symlink_metadata(&shelf).is_ok_and(|found| found.is_dir()) {
                entries.extend(files::list(&shelf)?);
            }
        }
        if checksums(staging.path(), &entries)?.files != index.files {
            return Err(refusal("its files do not match their checksums; copy it again".into()));
        }
        for entry in &entries {
            let target = self.cache.join(entry.strip_prefix(staging.path()).unwrap_or(entry));
            fs::create_dir_all(target.parent().unwrap_or(&self.cache)).at(&target)?;
            if target.is_dir() {
                fs::remove_dir_all(&target).at(&target)?;
            }
            fs::rename(entry, &target).at(&target)?;
        }
        Ok(entries.len())
    }
}
