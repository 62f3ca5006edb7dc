//! Reading what users wrote, and writing files that are never seen half-written.

use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, PoisonError};
use std::{collections::BTreeMap, fs, path::Path, path::PathBuf};

use crate::error::{AtPath, Error, Result};
use crate::limits;

/// Starts the name of a file that is still being written.
pub const PARTIAL_PREFIX: &str = ".syncproof-partial-";

/// A device and an inode, which all the names of one pipe share.
type FileId = (u64, u64);

/// A pipe gives its contents once, and every scenario of a run needs them.
static DRAINED: Mutex<BTreeMap<FileId, Arc<[u8]>>> = Mutex::new(BTreeMap::new());

/// As for Helm, `-` is standard input.
fn resolved(path: &Path) -> &Path {
    if path == Path::new("-") { Path::new("/dev/stdin") } else { path }
}

/// Whether the path gives contents but has no place in a folder: a pipe, a terminal, or an open descriptor.
pub fn is_stream(path: &Path) -> bool {
    let path = resolved(path);
    let is_descriptor = ["/dev/stdin", "/dev/fd", "/proc/self/fd"].iter().any(|place| path.starts_with(place));
    fs::metadata(path).is_ok_and(|found| !found.is_dir() && (is_descriptor || !found.is_file()))
}

/// Whether [`read_input`] has something to read there.
pub fn is_input(path: &Path) -> bool {
    path.is_file() || is_stream(path)
}

/// Reads a user's file or pipe, within the limit.
pub fn read_bytes(path: &Path) -> Result<Arc<[u8]>> {
    let unreadable = |error| Error::input(format!("cannot read {}: {error}", path.display()));
    let read = || {
        let mut bytes = Vec::new();
        fs::File::open(resolved(path))?.take(limits::INPUT_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(Arc::<[u8]>::from(bytes))
    };
    let bytes = if is_stream(path) {
        let found = fs::metadata(resolved(path)).map_err(unreadable)?;
        match DRAINED.lock().unwrap_or_else(PoisonError::into_inner).entry((found.dev(), found.ino())) {
            std::collections::btree_map::Entry::Occupied(known) => known.get().clone(),
            std::collections::btree_map::Entry::Vacant(new) => new.insert(read().map_err(unreadable)?).clone(),
        }
    } else {
        read().map_err(unreadable)?
    };
    if bytes.len() as u64 > limits::INPUT_FILE_BYTES {
        let limit = limits::mebibytes(limits::INPUT_FILE_BYTES);
        return Err(Error::input(format!("{} is larger than the limit of {limit} MiB", path.display())));
    }
    Ok(bytes)
}

/// Opens a file that is not held in memory whole, unless it is a pipe.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    if is_stream(path) {
        return Ok(Box::new(std::io::Cursor::new(read_bytes(path)?)));
    }
    Ok(Box::new(fs::File::open(path).map_err(|error| Error::input(format!("cannot read {}: {error}", path.display())))?))
}

/// Reads a user's text file or pipe. A byte-order mark selects the encoding; without one it is UTF-8.
pub fn read_input(path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(&read_bytes(path)?) {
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
    let permissions = fs::Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().prefix(PARTIAL_PREFIX).permissions(permissions).tempfile_in(folder).at(folder)?;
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

/// What to call an input in a scenario's name. A pipe's own name is a number that the shell chose.
pub fn label(path: &Path) -> String {
    if is_stream(path) { "piped".into() } else { stem(path) }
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
