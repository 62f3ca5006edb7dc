//! Tells the files that a run writes from the user's own. Ours may be replaced, and are never served to Argo CD.
//! They are known by their contents, so those of every release count.

use std::path::{Path, PathBuf};
use std::{fs, io::Read};

use crate::error::{AtPath, Error, Result};
use crate::files;

const HISTORY: &str = "history.jsonl";
/// In a scenario's folder, the folder of the run that tried the advice.
pub const ADVICE_FOLDER: &str = "advice";
const OPENING_BYTES: u64 = 1024;

/// Each file's name, how it starts, and what follows soon after.
const SIGNATURES: [(&str, &str, &[&str]); 6] = [
    ("report.json", "{\n  \"schemaVersion\": ", &["\n  \"scenarios\": ["]),
    ("junit.xml", "<?xml ", &["<testsuites name=\"syncproof\""]),
    ("summary.md", "## syncproof\n", &[" as expected", "\n| Scenario | Provider | Verdict |"]),
    ("report.html", "<!doctype html>", &["<title>syncproof: "]),
    ("syncproof.sarif", "{\n  \"version\": \"2.1.0\"", &["\"name\": \"syncproof\""]),
    (HISTORY, "{", &["\"header\":{\"format\":"]),
];

/// `None` for a link or a folder, which we never write under these names.
fn opening(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    fs::File::open(path).ok()?.take(OPENING_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn has_signature(path: &Path) -> bool {
    SIGNATURES.iter().filter(|(name, ..)| path.ends_with(name)).any(|(_, start, marks)| {
        opening(path).is_some_and(|text| text.starts_with(start) && marks.iter().all(|mark| text.contains(mark)))
    })
}

pub fn is_ours(file: &Path) -> bool {
    let is_log = file.extension().is_some_and(|extension| extension == "log");
    has_signature(file)
        || is_log && has_signature(&file.with_file_name(HISTORY))
        || files::name(file).starts_with(files::PARTIAL_PREFIX)
}

fn is_absent(path: &Path) -> bool {
    path.symlink_metadata().is_err()
}

fn in_the_way(path: &Path) -> Error {
    Error::input(format!(
        "--out would overwrite {}, which syncproof did not write; move it, or name another folder",
        files::for_display(path)
    ))
}

/// Refuses unless nothing is lost by writing `file`.
pub fn check_file(file: &Path) -> Result<()> {
    let is_free = is_absent(file) || has_signature(file) || opening(file).is_some_and(|text| text.is_empty());
    if is_free { Ok(()) } else { Err(in_the_way(file)) }
}

/// What an earlier run left in a scenario's folder. Refuses a folder that is not ours.
pub fn earlier_files(folder: &Path) -> Result<Vec<PathBuf>> {
    if is_absent(folder) {
        return Ok(Vec::new());
    }
    let entries = files::list(folder).map_err(|_| in_the_way(folder))?;
    let history = folder.join(HISTORY);
    check_file(&history)?;
    let (ours, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| is_ours(entry));
    if is_absent(&history) && !others.is_empty() {
        return Err(in_the_way(folder));
    }
    Ok([ours, earlier_files(&folder.join(ADVICE_FOLDER))?].concat())
}

/// Makes a scenario's folder, without what an earlier run left, which would mislead. The user's additions stay.
pub fn renew(folder: &Path) -> Result<()> {
    let mut earlier = earlier_files(folder)?;
    // A history is what shows the logs beside it to be ours, so it goes last.
    earlier.sort_by_key(|file| file.ends_with(HISTORY));
    earlier.iter().try_for_each(|file| fs::remove_file(file).at(file))?;
    // This fails, rightly, unless the folder is there and empty.
    let _ = fs::remove_dir(folder.join(ADVICE_FOLDER));
    fs::create_dir_all(folder).at(folder)
}
