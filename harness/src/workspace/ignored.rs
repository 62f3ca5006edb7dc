//! Files of a subject that an ignore file keeps from Argo CD.

use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use super::snapshot::{Tree, every_file, unignored_files, with_dependencies};
use super::{Placeholders, is_manifest};
use crate::error::{Error, Result};
use crate::files;

const NAMED_AT_MOST: usize = 5;

fn listed(paths: &[PathBuf]) -> String {
    let names: Vec<_> = paths.iter().take(NAMED_AT_MOST).map(|path| files::for_display(path)).collect();
    match paths.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// The files below `folder` that matter and are not served with `subject`.
fn hidden(subject: &Path, folder: &Path, matters: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let unignored = unignored_files(folder, true).unwrap_or_default();
    let mut suspects: Vec<_> = every_file(folder).into_iter().filter(|file| !unignored.contains(file) && matters(file)).collect();
    // Asking Git is slow enough to matter in a suite of many charts, and most have nothing to ask about.
    if !suspects.is_empty() {
        let tree = Tree::around(subject)?;
        suspects.retain(|file| !tree.holds(&folder.join(file)));
    }
    Ok(suspects.iter().map(|file| folder.join(file)).collect())
}

fn helmignore(chart: &Path) -> impl Fn(&Path) -> bool + use<> {
    let rules = Gitignore::new(chart.join(".helmignore")).0;
    move |file| rules.matched_path_or_any_parents(file, false).is_ignore()
}

/// Whether Helm makes objects from this file, which is relative to its chart.
fn is_rendered(file: &Path) -> bool {
    let mut parts = file.iter();
    match parts.next().and_then(|first| first.to_str()) {
        Some("charts") => parts.next().is_some() && is_rendered(parts.as_path()),
        Some("templates" | "crds") => {
            !files::name(file).starts_with('.') && (is_manifest(file) || file.extension().is_some_and(|end| end == "tpl"))
        }
        Some("Chart.yaml" | "values.yaml" | "values.schema.json" | "requirements.yaml") => true,
        _ => false,
    }
}

fn refuse(hidden: &[PathBuf], way_out: &str) -> Result<()> {
    if hidden.is_empty() {
        return Ok(());
    }
    Err(Error::input(format!(
        "Git's ignore rules keep {} from Argo CD; to test that, take it out of .gitignore or use `git add --force`, and {way_out}",
        listed(hidden)
    )))
}

/// A chart that is packaged from this folder has an ignored template, and one that is read from Git has not.
/// Either could be the one that ships, so neither is guessed.
pub fn check_chart(subject: &Path) -> Result<()> {
    with_dependencies(subject).iter().try_for_each(|chart| {
        let is_helmignored = helmignore(chart);
        refuse(
            &hidden(subject, chart, |file| is_rendered(file) && !is_helmignored(file))?,
            "to leave it out, name it in .helmignore",
        )
    })
}

pub fn check_manifests(folder: &Path) -> Result<()> {
    let holds_objects = |file: &Path| {
        let objects = || Placeholders::stand_ins().read_objects(&folder.join(file));
        is_manifest(file) && objects().is_ok_and(|objects| !objects.is_empty())
    };
    refuse(&hidden(folder, folder, holds_objects)?, "to leave it out, move it out of the folder")
}

/// What else of a chart does not reach its render: templates that Helm is told to skip, and files that one might read.
pub fn notes(tree: &Tree, chart: &Path) -> Vec<String> {
    let is_helmignored = helmignore(chart);
    let (mut skipped, mut unserved): (Vec<_>, Vec<_>) = every_file(chart).into_iter().partition(|file| is_helmignored(file));
    skipped.retain(|file| is_rendered(file));
    unserved.retain(|file| !tree.holds(&chart.join(file)));
    let groups = [(skipped, "not rendered, because of .helmignore"), (unserved, "not served, because it is ignored")];
    groups.iter().filter(|(paths, _)| !paths.is_empty()).map(|(paths, why)| format!("{why}: {}", listed(paths))).collect()
}
