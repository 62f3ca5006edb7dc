//! Reading what users wrote, and writing files that are never seen half-written.

use std::{fs, io::Write, path::Path, path::PathBuf};

use crate::error::{AtPath, Error, Result};
use crate::limits;

/// Reads a user's text file. A byte-order mark selects the encoding; without one it is UTF-8.
pub fn read_input(path: &Path) -> Result<String> {
    let unreadable = |error| Error::input(format!("cannot read {}: {error}", path.display()));
    if fs::metadata(path).map_err(unreadable)?.len() > limits::INPUT_FILE_BYTES {
        let limit = limits::mebibytes(limits::INPUT_FILE_BYTES);
        return Err(Error::input(format!("{} is larger than the limit of {limit} MiB", path.display())));
    }
    let bytes = fs::read(path).map_err(unreadable)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(Error::input(format!("{} is not UTF-8 text; save it as UTF-8", path.display()))),
    }
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |file| file.write_all(contents.as_ref()).at(path))
}

/// Fills a temporary file beside `path` and renames it into place.
pub fn write_with<T>(path: &Path, fill: impl FnOnce(&mut fs::File) -> Result<T>) -> Result<T> {
    use std::os::unix::fs::PermissionsExt;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).at(folder)?;
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder).at(folder)?;
    let value = fill(file.as_file_mut())?;
    file.persist(path).map_err(|failure| failure.error).at(path)?;
    Ok(value)
}

/// The entries of a folder, in name order.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).at(folder)?.map(|entry| entry.map(|entry| entry.path()));
    let mut paths = entries.collect::<std::io::Result<Vec<_>>>().at(folder)?;
    paths.sort();
    Ok(paths)
}

pub fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
}

pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The path as the user would type it from the working directory.
pub fn for_display(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let shown = path.strip_prefix(here).unwrap_or(path);
    if shown.as_os_str().is_empty() { ".".into() } else { shown.display().to_string() }
}

/// Holds an exclusive lock on `path` until the returned file is dropped.
pub async fn lock(path: PathBuf) -> Result<fs::File> {
    blocking(move || {
        let file = open_lock(&path)?;
        file.lock().at(&path)?;
        Ok(file)
    })
    .await
}

/// Like [`lock`], but `None` when someone else holds it.
pub fn try_lock(path: &Path) -> Result<Option<fs::File>> {
    let file = open_lock(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error).at(path),
    }
}

fn open_lock(path: &Path) -> Result<fs::File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).at(folder)?;
    }
    fs::OpenOptions::new().create(true).append(true).open(path).at(path)
}

/// Runs file work that takes long enough to starve other tasks.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::action("finish file work", error))?
}
