//! Decides which files of a working tree are served.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::{git, output, read_chart};
use crate::error::{AtPath, Error, Result};
use crate::{files, limits};

pub struct Tree {
    pub root: PathBuf,
    /// Relative to the root.
    pub files: BTreeSet<PathBuf>,
    /// The subject's folder, relative to the root.
    pub subject: String,
}

fn too_large(root: &Path, limit: String) -> Error {
    Error::input(format!("{} holds more than the limit of {limit}; list what is not needed in .gitignore", root.display()))
}

/// Files that Git would not ignore, whether or not the folder is a repository. `.env` counts as ignored.
pub fn visible_files(root: &Path) -> Result<BTreeSet<PathBuf>> {
    unignored_files(root, !git::is_ignored(root) && git::top_level(root).is_some())
}

/// By the ignore files in `root`, and if asked those above it. Git is not run.
pub fn unignored_files(root: &Path, with_parents: bool) -> Result<BTreeSet<PathBuf>> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).ignore(false).require_git(false).parents(with_parents);
    walk.filter_entry(|entry| !matches!(entry.file_name().to_str(), Some(".git" | ".env")));
    let mut found = BTreeSet::new();
    for entry in walk.build() {
        let entry = entry.map_err(|error| Error::input(format!("cannot read {}: {error}", root.display())))?;
        found.extend(users_file(root, &entry));
        if found.len() > limits::TREE_FILES {
            return Err(too_large(root, format!("{} files", limits::TREE_FILES)));
        }
    }
    Ok(found)
}

/// The files below `root`, ignored or not. What is ignored may be vast or unreadable, and neither is a fault.
pub fn every_file(root: &Path) -> BTreeSet<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    walk.build().flatten().filter_map(|entry| users_file(root, &entry)).collect()
}

/// Relative to `root`. A run's own results are no part of what it tests.
fn users_file(root: &Path, entry: &ignore::DirEntry) -> Option<PathBuf> {
    let is_file = entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink());
    (is_file && !output::is_ours(entry.path())).then(|| entry.path().strip_prefix(root).unwrap_or(entry.path()).into())
}

/// Whether a link at `link` (relative to a root) with this target leads out of that root.
pub fn escapes(link: &Path, target: &Path) -> bool {
    let mut depth = link.components().count() as isize - 1;
    target.components().any(|part| {
        match part {
            Component::ParentDir => depth -= 1,
            Component::Normal(_) => depth += 1,
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return true,
        }
        depth < 0
    })
}

/// Copies a chart, and what is served with it, into `target`. Returns where the chart is there.
pub fn copy_chart(chart: &Path, target: &Path) -> Result<PathBuf> {
    let tree = Tree::around(&chart.canonicalize().at(chart)?)?;
    for (file, source) in tree.files.iter().map(|file| (file, tree.root.join(file))).filter(|(_, source)| source.is_file()) {
        let mut original = std::fs::File::open(&source).at(&source)?;
        files::write_with(&target.join(file), |copy| std::io::copy(&mut original, copy).at(&source))?;
    }
    Ok(target.join(tree.subject))
}

/// The folder, and if it is a chart its `file://` dependencies at any depth.
pub fn with_dependencies(folder: &Path) -> Vec<PathBuf> {
    let mut charts = vec![folder.to_owned()];
    let mut next = 0;
    while let Some(chart) = charts.get(next).cloned() {
        let dependencies = read_chart(&chart).unwrap_or_default().local_dependencies(&chart);
        charts.extend(dependencies.into_iter().filter(|path| !charts.contains(path)).collect::<Vec<_>>());
        next += 1;
    }
    charts
}

impl Tree {
    pub fn whole(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().at(folder)?;
        Self::gather(folder.clone(), &folder, &[])
    }

    /// Every file of an unpacked package. Its author's ignore rules did their work when it was made.
    pub fn unfiltered(folder: &Path) -> Result<Self> {
        let root = folder.canonicalize().at(folder)?;
        Self::of(root.clone(), every_file(&root)).finish(&root, &[])
    }

    fn of(root: PathBuf, files: BTreeSet<PathBuf>) -> Self {
        Self { root, files, subject: String::new() }
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.strip_prefix(&self.root).is_ok_and(|file| self.files.contains(file))
    }

    /// Serves a file that the user named, even if Git ignores it.
    pub fn with(mut self, path: &Path) -> Self {
        self.files.extend(path.strip_prefix(&self.root).ok().map(PathBuf::from));
        self
    }

    /// The Git repository that holds `folder`, or else the least folder with it and its `file://` dependencies.
    pub fn around(folder: &Path) -> Result<Self> {
        let charts = with_dependencies(folder);
        let root = git::top_level(folder).filter(|_| !git::is_ignored(folder));
        match root {
            Some(root) => Self::gather(root, folder, &charts),
            None => {
                let root =
                    folder.ancestors().find(|parent| charts.iter().all(|chart| chart.starts_with(parent))).unwrap_or(folder);
                let mut tree = Self::of(root.into(), BTreeSet::new());
                // Only the charts themselves: what else lies beside them is nobody's business.
                for chart in &charts {
                    let prefix = chart.strip_prefix(root).unwrap_or(Path::new(""));
                    tree.files.extend(visible_files(chart)?.iter().map(|file| prefix.join(file)));
                }
                tree.finish(folder, &charts)
            }
        }
    }

    fn gather(root: PathBuf, subject: &Path, charts: &[PathBuf]) -> Result<Self> {
        let mut files = visible_files(&root)?;
        files.extend(git::tracked_files(&root).into_iter().filter(|file| !output::is_ours(&root.join(file))));
        Self::of(root, files).finish(subject, charts)
    }

    fn finish(mut self, subject: &Path, charts: &[PathBuf]) -> Result<Self> {
        // Vendored dependencies are usually ignored by Git, and still what the maintainer means to test.
        for vendored in charts.iter().flat_map(|chart| files::list(&chart.join("charts")).unwrap_or_default()) {
            let description = vendored.join("Chart.yaml");
            if vendored.extension().is_some_and(|extension| extension == "tgz") {
                self = self.with(&vendored);
            } else if description.is_file() && !self.holds(&description) && !vendored.is_symlink() {
                let inner = every_file(&vendored).into_iter().filter(|file| !file.ends_with(".env"));
                self = inner.fold(self, |tree, file| tree.with(&vendored.join(file)));
            }
        }
        let (mut kept, mut bytes) = (BTreeSet::new(), 0);
        for file in std::mem::take(&mut self.files) {
            let path = self.root.join(&file);
            let Some(metadata) = path.symlink_metadata().ok().filter(|metadata| !metadata.is_dir()) else { continue };
            let leaves = metadata.is_symlink() && escapes(&file, &path.read_link().at(&path)?);
            if leaves || path.canonicalize().is_ok_and(|real| !real.starts_with(&self.root)) {
                if path.starts_with(subject) {
                    let (link, root) = (files::for_display(&path), self.root.display());
                    return Err(Error::input(format!(
                        "{link} is a link that leads out of {root}, which Argo CD refuses; copy the file in"
                    )));
                }
                continue;
            }
            bytes += metadata.len();
            kept.insert(file);
        }
        if bytes > limits::TREE_BYTES {
            return Err(too_large(&self.root, format!("{} MiB", limits::mebibytes(limits::TREE_BYTES))));
        }
        let relative = subject.strip_prefix(&self.root).unwrap_or(Path::new("")).display().to_string();
        Ok(Self { files: kept, subject: if relative.is_empty() { ".".into() } else { relative }, root: self.root })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_with(names: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        names.iter().for_each(|(name, text)| files::write(&folder.path().join(name), text).unwrap());
        folder
    }

    fn served(tree: &Tree) -> Vec<&str> {
        tree.files.iter().map(|file| file.to_str().unwrap()).collect()
    }

    #[test]
    fn ignored_files_stay_home_but_vendored_charts_do_not() {
        let folder = folder_with(&[
            ("Chart.yaml", "name: a"),
            (".gitignore", "*.key\n*.tgz"),
            ("tls.key", ""),
            (".env", ""),
            ("charts/db-1.tgz", ""),
        ]);
        assert_eq!(served(&Tree::around(folder.path()).unwrap()), [".gitignore", "Chart.yaml", "charts/db-1.tgz"]);
    }

    #[test]
    fn an_unpacked_dependency_and_a_package_are_served_whatever_git_ignores() {
        let names =
            [("Chart.yaml", "name: a"), (".gitignore", "charts/\nlocal-*"), ("local-a", ""), ("charts/db/Chart.yaml", "")];
        let folder = folder_with(&names);
        assert_eq!(served(&Tree::around(folder.path()).unwrap()), [".gitignore", "Chart.yaml", "charts/db/Chart.yaml"]);
        assert_eq!(Tree::unfiltered(folder.path()).unwrap().files.len(), names.len());
    }

    #[test]
    fn a_runs_results_are_not_served_but_the_users_files_of_those_names_are() {
        let folder = folder_with(&[
            ("out/report.json", "{\n  \"schemaVersion\": 1,\n  \"scenarios\": []}"),
            ("out/a/history.jsonl", r#"{"at":0,"header":{"format":1}}"#),
            ("out/a/etcd.log", ""),
            ("out/mine.log", ""),
            ("report.json", "{}"),
        ]);
        assert_eq!(served(&Tree::around(folder.path()).unwrap()), ["out/mine.log", "report.json"]);
    }

    #[test]
    fn a_file_dependency_is_served_without_its_neighbours() {
        let chart = "name: a\ndependencies: [{name: b, repository: 'file://../b'}]";
        let folder = folder_with(&[("a/Chart.yaml", chart), ("b/Chart.yaml", "name: b"), ("notes.txt", "")]);
        let tree = Tree::around(&folder.path().join("a")).unwrap();
        assert_eq!((served(&tree), tree.subject.as_str()), (vec!["a/Chart.yaml", "b/Chart.yaml"], "a"));
    }

    #[test]
    fn a_link_may_stay_inside_but_not_lead_out() {
        let folder = folder_with(&[("a/Chart.yaml", "name: a"), ("outside", "")]);
        let chart = folder.path().join("a");
        std::os::unix::fs::symlink("Chart.yaml", chart.join("inside")).unwrap();
        assert_eq!(served(&Tree::around(&chart).unwrap()), ["Chart.yaml", "inside"]);
        std::os::unix::fs::symlink("../outside", chart.join("leak")).unwrap();
        assert!(Tree::around(&chart).err().unwrap().to_string().contains("leak is a link that leads out"));
    }
}
