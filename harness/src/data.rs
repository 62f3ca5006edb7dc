//! The `clusters/` folder, embedded in the binary.

use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;

static CLUSTERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/clusters");

pub fn find(path: &str) -> Option<&'static str> {
    CLUSTERS.get_file(path)?.contents_utf8()
}

/// A file that the code names. Its absence is a fault of the build, not of any input.
pub fn text(path: &str) -> &'static str {
    find(path).unwrap_or_else(|| panic!("clusters/{path} is not embedded"))
}

pub fn parsed<T: DeserializeOwned>(path: &str) -> T {
    crate::yaml::parse(path, text(path)).unwrap_or_else(|error| panic!("clusters/{error}"))
}

/// Every file below `folder`, with its path relative to that folder.
pub fn tree(folder: &str) -> Vec<(String, &'static str)> {
    let mut files = Vec::new();
    let mut pending: Vec<_> = CLUSTERS.get_dir(folder).into_iter().collect();
    while let Some(dir) = pending.pop() {
        pending.extend(dir.dirs());
        for file in dir.files() {
            let relative = file.path().strip_prefix(folder).unwrap_or(file.path());
            files.push((relative.display().to_string(), file.contents_utf8().unwrap_or_default()));
        }
    }
    files.sort();
    files
}

/// The names of a folder's files, without their extensions.
pub fn names(folder: &str) -> Vec<String> {
    tree(folder).iter().map(|(path, _)| crate::files::stem(path.as_ref())).collect()
}
