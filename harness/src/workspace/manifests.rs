//! Which files are plain manifests.

use std::path::{Path, PathBuf};

use super::snapshot::visible_files;
use crate::error::Result;
use crate::files;

pub fn is_manifest(file: &Path) -> bool {
    files::is_yaml(file) || file.extension().is_some_and(|extension| extension == "json")
}

/// The one file or pipe, or the manifests below a folder.
pub fn manifest_files(path: &Path) -> Result<Vec<PathBuf>> {
    if files::is_input(path) {
        return Ok(vec![path.into()]);
    }
    Ok(visible_files(path)?.into_iter().map(|file| path.join(file)).filter(|file| is_manifest(file)).collect())
}
