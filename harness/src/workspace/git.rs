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

pub(super) fn answer(folder: &Path, arguments: &[&str]) -> Result<String> {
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

pub fn is_branch_name(name: &str) -> bool {
    name != "HEAD" && ask(".".as_ref(), &["check-ref-format", &format!("refs/heads/{name}")]).is_ok()
}

/// By its full name, in the working directory's repository.
pub fn has_ref(name: &str) -> bool {
    ask(".".as_ref(), &["show-ref", "--verify", "--quiet", name]).is_ok()
}

/// Of the working directory's repository: the one that `origin` names, else `main` or `master`, else the current one.
pub fn default_branch() -> Option<String> {
    let target = |name: &str, prefix: &str| {
        answer(".".as_ref(), &["symbolic-ref", "--quiet", name]).ok()?.strip_prefix(prefix).map(String::from)
    };
    let exists = |name: &&str| ["remotes/origin", "heads"].iter().any(|place| has_ref(&format!("refs/{place}/{name}")));
    target("refs/remotes/origin/HEAD", "refs/remotes/origin/")
        .or_else(|| ["main", "master"].into_iter().find(exists).map(String::from))
        .or_else(|| target("HEAD", "refs/heads/"))
}

pub fn has_commit(folder: &Path, reference: &str) -> bool {
    ask(folder, &["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")]).is_ok()
}

/// Whether a folder or a file existed at `reference`.
pub fn has_commit_with(path: &Path, reference: &str) -> bool {
    let name = if path.is_file() { crate::files::name(path) } else { String::new() };
    ask(folder_of(path), &["rev-parse", "--verify", "--end-of-options", &format!("{reference}:./{name}")]).is_ok()
}

/// The folder itself, or the one that holds a file.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|_| path.is_file()).unwrap_or(path)
}

pub fn is_same_commit(folder: &Path, reference: &str, commit: &str) -> bool {
    answer(folder, &["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")])
        .is_ok_and(|id| id == commit)
}

/// The top level of the working directory's repository, and the merge base of its HEAD with `target`.
pub fn merge_base(target: &str) -> Result<(PathBuf, String)> {
    let root =
        top_level(".".as_ref()).ok_or_else(|| Error::input("this is not a Git repository; use --all, or name a SUBJECT"))?;
    let base = answer(&root, &["merge-base", "--end-of-options", target, "HEAD"]);
    let base =
        base.map_err(|_| Error::input(format!("HEAD shares no history with {target}; in CI, check out with fetch-depth: 0")))?;
    Ok((root, base))
}

/// Absolute paths that differ from the merge base with `target`, uncommitted and untracked ones included.
pub fn changed_files(target: &str) -> Result<Vec<PathBuf>> {
    let (root, base) = merge_base(target)?;
    let edited = paths(&root, &["diff", "--name-only", "--no-renames", "-z", &base])?;
    let untracked = paths(&root, &["ls-files", "--others", "--exclude-standard", "-z"])?;
    Ok(edited.iter().chain(&untracked).map(|path| root.join(path)).filter(|path| !super::output::is_ours(path)).collect())
}

/// Writes the repository around a folder or a file, as it was at `reference`, into `target`. Returns where `path` is there.
pub fn export(path: &Path, reference: &str, target: &Path) -> Result<PathBuf> {
    if !has_commit_with(path, reference) {
        return Err(Error::input(format!("{} does not exist at {reference}", crate::files::for_display(path))));
    }
    let folder = folder_of(path);
    let root = top_level(folder).unwrap_or_else(|| folder.into());
    // A clone, not an archive: `export-ignore` must not hide files that Argo CD would see.
    let commit = answer(folder, &["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")])?;
    ask(&root, &["clone", "--quiet", "--shared", "--no-checkout", ".", &target.to_string_lossy()])?;
    // Git ignores `--shared` for a shallow clone, and checks out a partial one with files missing.
    if let Some(objects) = object_folder(&root) {
        crate::files::write(&target.join(".git/objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
    }
    ask(target, &["rev-list", "--objects", "--quiet", "--no-walk", &commit])
        .map_err(|_| Error::input(format!("this clone lacks files of {reference}; clone without --filter")))?;
    ask(target, &["-c", "core.hooksPath=/dev/null", "checkout", "--quiet", &commit])?;
    ask(target, &["remote", "remove", "origin"])?;
    for (index, url) in remotes(&root).iter().enumerate() {
        ask(target, &["config", &format!("remote.r{index}.url"), url])?;
    }
    Ok(target.join(path.strip_prefix(&root).unwrap_or(Path::new(""))))
}
