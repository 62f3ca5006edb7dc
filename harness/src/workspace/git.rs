//! Read-only questions to the user's Git repository.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

fn ask(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let failed = |output: String| Error::Command { command: format!("git {}", arguments.join(" ")), output };
    let mut git = std::process::Command::new("git");
    // A Git hook exports these, and they would outrank the folder.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = git
        .arg("-C")
        .arg(folder)
        .args(arguments)
        .output()
        .map_err(|source| Error::NotStarted { program: "git".into(), source })?;
    if output.status.success() { Ok(output.stdout) } else { Err(failed(String::from_utf8_lossy(&output.stderr).trim().into())) }
}

fn answer(folder: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&ask(folder, arguments)?).trim_end_matches('\n').into())
}

fn paths(folder: &Path, arguments: &[&str]) -> Result<Vec<PathBuf>> {
    use std::os::unix::ffi::OsStrExt;
    Ok(ask(folder, arguments)?
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty())
        .map(|name| std::ffi::OsStr::from_bytes(name).into())
        .collect())
}

pub fn top_level(folder: &Path) -> Option<PathBuf> {
    answer(folder, &["rev-parse", "--show-toplevel"]).ok().map(PathBuf::from)
}

pub fn is_ignored(folder: &Path) -> bool {
    ask(folder, &["check-ignore", "--quiet", "."]).is_ok()
}

pub fn object_folder(root: &Path) -> Option<PathBuf> {
    answer(root, &["rev-parse", "--git-path", "objects"]).ok().map(|path| root.join(path))
}

pub fn tracked_files(root: &Path) -> Vec<PathBuf> {
    paths(root, &["ls-files", "-z"]).unwrap_or_default()
}

/// The remotes of the repository whose top level is `root`; none for any other folder.
pub fn remotes(root: &Path) -> Vec<String> {
    let listing =
        root.join(".git").exists().then(|| answer(root, &["config", "--get-regexp", r"^remote\..*\.url$"]).ok()).flatten();
    listing.iter().flat_map(|listing| listing.lines()).filter_map(|line| Some(line.split_once(' ')?.1.into())).collect()
}

pub fn has_commit(folder: &Path, reference: &str) -> bool {
    ask(folder, &["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")]).is_ok()
}

/// Whether `folder` existed at `reference`.
pub fn has_commit_with(folder: &Path, reference: &str) -> bool {
    ask(folder, &["rev-parse", "--verify", "--end-of-options", &format!("{reference}:./")]).is_ok()
}

/// Absolute paths that differ from the merge base with `target`, uncommitted and untracked ones included.
pub fn changed_files(target: &str) -> Result<Vec<PathBuf>> {
    let root =
        top_level(".".as_ref()).ok_or_else(|| Error::input("this is not a Git repository; use --all, or name a SUBJECT"))?;
    let base = answer(&root, &["merge-base", "--end-of-options", target, "HEAD"]);
    let base =
        base.map_err(|_| Error::input(format!("HEAD shares no history with {target}; in CI, check out with fetch-depth: 0")))?;
    let edited = paths(&root, &["diff", "--name-only", "--no-renames", "-z", &base])?;
    let untracked = paths(&root, &["ls-files", "--others", "--exclude-standard", "-z"])?;
    Ok(edited.iter().chain(&untracked).map(|path| root.join(path)).filter(|path| !super::output::is_ours(path)).collect())
}

/// Writes the repository around `folder`, as it was at `reference`, into `target`. Returns where `folder` is there.
pub fn export(folder: &Path, reference: &str, target: &Path) -> Result<PathBuf> {
    if !has_commit_with(folder, reference) {
        return Err(Error::input(format!("{} does not exist at {reference}", crate::files::for_display(folder))));
    }
    let root = top_level(folder).unwrap_or_else(|| folder.into());
    // A clone, not an archive: `export-ignore` must not hide files that Argo CD would see.
    let commit = answer(folder, &["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")])?;
    ask(&root, &["clone", "--quiet", "--shared", "--no-checkout", ".", &target.to_string_lossy()])?;
    ask(target, &["-c", "core.hooksPath=/dev/null", "checkout", "--quiet", &commit])?;
    ask(target, &["remote", "remove", "origin"])?;
    for (index, url) in remotes(&root).iter().enumerate() {
        ask(target, &["config", &format!("remote.r{index}.url"), url])?;
    }
    Ok(target.join(folder.strip_prefix(&root).unwrap_or(Path::new(""))))
}
