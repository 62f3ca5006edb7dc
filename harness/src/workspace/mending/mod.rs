//! Advice, written into copies of the user's files. The files themselves change only in [`Patch::write`].

mod edit;
mod locate;
mod outline;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};
use std::{fs, io::Write, path::Path, path::PathBuf};

use similar::TextDiff;

use super::{git, snapshot::every_file};
use crate::error::{AtPath, Attempt, Error, Result};
use crate::files;
use crate::model::{Amendment, Key, Replacement};
use edit::Unplaced;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patch {
    /// By real path: the text before and after.
    files: BTreeMap<PathBuf, (String, String)>,
    /// Each with the number of manifests that it has been tried on in vain.
    made: Vec<(Amendment, usize)>,
}

/// Whether `one` is the change `other`, made to `object`.
fn is_same(one: &Amendment, other: &Amendment, object: &Key) -> bool {
    (&one.object, &one.path, &one.operation) == (object, &other.path, &other.operation)
}

/// The files in which a manifest may stand, if its origin only refers to it: a chart's helpers, or Kustomize's resources.
fn neighbours(origin: &Path) -> Vec<PathBuf> {
    let is_kustomization = files::stem(origin).eq_ignore_ascii_case("kustomization");
    let folder = if is_kustomization { origin.parent() } else { origin.ancestors().find(|folder| folder.ends_with("templates")) };
    let all = folder.into_iter().flat_map(|folder| every_file(folder).into_iter().map(move |file| folder.join(file)));
    all.filter(|file| if is_kustomization { files::is_yaml(file) } else { files::name(file).starts_with('_') }).collect()
}

/// The real path of a file that the user edits.
fn own_file(amendment: &Amendment) -> Result<PathBuf, String> {
    let file = amendment.file.as_ref().ok_or("no file of yours holds it")?;
    match Path::new(file).canonicalize() {
        Ok(path) if git::is_ignored(&path) && file.contains("/charts/") => Err(format!("{file} is in a downloaded dependency")),
        Ok(path) => Ok(path),
        Err(_) => Err(format!("{file} is in a packaged chart or a dependency")),
    }
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// With all of the amendments, or else why one of them cannot be placed.
    pub fn with(&self, amendments: &[Amendment]) -> Result<Self, String> {
        let mut made = self.made.clone();
        for amendment in amendments {
            if !made.iter().any(|(known, _)| is_same(known, amendment, &amendment.object)) {
                made.push((amendment.clone(), 0));
            }
        }
        Self::default().and(made)
    }

    /// An amendment that a trial of this patch still asks for went to the wrong manifest, and moves on to the next.
    pub fn without_misses(&self, asked: &[Amendment]) -> Result<Self, String> {
        let is_miss = |known: &Amendment| asked.iter().any(|again| is_same(known, again, &known.object));
        Self::default()
            .and(self.made.iter().map(|(known, misses)| (known.clone(), misses + usize::from(is_miss(known)))).collect())
    }

    fn and(mut self, made: Vec<(Amendment, usize)>) -> Result<Self, String> {
        for (amendment, misses) in &made {
            let is_alike = |sibling: &Key| made.iter().any(|(other, _)| is_same(other, amendment, sibling));
            self.place(amendment, *misses, is_alike).map_err(|why| format!("{}: {why}", amendment.object))?;
        }
        Ok(Self { made, ..self })
    }

    fn text_of(&self, path: &Path) -> Option<String> {
        self.files.get(path).map(|(_, after)| after.clone()).or_else(|| fs::read_to_string(path).ok())
    }

    fn place(&mut self, amendment: &Amendment, misses: usize, is_alike: impl Fn(&Key) -> bool + Copy) -> Result<(), String> {
        let origin = own_file(amendment)?;
        let try_in = |path: &PathBuf| {
            let before = self.text_of(path)?;
            Some((path.clone(), edit::amended(&before, amendment, misses, is_alike).map(|after| (before, after))))
        };
        let mut found = try_in(&origin).ok_or_else(|| format!("{} is not UTF-8 text", files::for_display(&origin)))?;
        let is_absent = |outcome: &Result<_, Unplaced>| matches!(outcome, Err(Unplaced::NoManifest | Unplaced::Idle));
        if is_absent(&found.1) {
            let others = neighbours(&origin).into_iter().filter_map(|file| try_in(&file.canonicalize().ok()?));
            let mut others: Vec<_> = others.filter(|(_, outcome)| !is_absent(outcome)).collect();
            found = others.pop().filter(|_| others.is_empty()).unwrap_or(found);
        }
        let (before, after) = found.1.map_err(|why| format!("in {}, {why}", files::for_display(&found.0)))?;
        self.files.entry(found.0).or_insert((before, String::new())).1 = after;
        self.files.retain(|_, (before, after)| before != after);
        Ok(())
    }

    pub fn file_names(&self) -> Vec<String> {
        self.files.keys().map(|path| files::for_display(path)).collect()
    }

    /// For `git apply` or `patch -p1`, in the working directory.
    pub fn unified(&self) -> String {
        let of_file = |(path, (before, after)): (&PathBuf, &(String, String))| {
            let name = files::for_display(path);
            let [old, new] = ["a", "b"].map(|side| format!("{side}/{}", name.trim_start_matches('/')));
            TextDiff::from_lines(before, after).unified_diff().header(&old, &new).to_string()
        };
        self.files.iter().map(of_file).collect()
    }

    /// As small as can be, so that none quotes what stands beside it, which may be secret.
    pub fn replacements(&self) -> Vec<Replacement> {
        let mut all = Vec::new();
        for (path, (before, after)) in &self.files {
            let [before, after] = [before, after].map(|text| text.trim_start_matches('\u{feff}'));
            let diff = TextDiff::from_words(before, after);
            let place = |words: usize| {
                let text = diff.old_slices()[..words].concat();
                (text.matches('\n').count() + 1, text.rsplit('\n').next().unwrap_or_default().chars().count() + 1)
            };
            for (_, old, new) in diff.grouped_ops(0).concat().iter().map(|op| op.as_tag_tuple()) {
                let ((start_line, start_column), (end_line, end_column)) = (place(old.start), place(old.end));
                let (file, text) = (files::for_display(path), diff.new_slices()[new].concat());
                if !(old.is_empty() && text.is_empty()) {
                    all.push(Replacement { file, start_line, start_column, end_line, end_column, text });
                }
            }
        }
        all
    }

    /// Writes no file if one of them has changed since it was read.
    pub fn write(&self) -> Result<()> {
        for (path, (before, _)) in &self.files {
            let is_read_only = fs::metadata(path).at(path)?.permissions().readonly();
            if is_read_only || fs::read(path).at(path)? != before.as_bytes() {
                let cause = if is_read_only { "it is read-only" } else { "it has changed since the trial" };
                return Err(Error::action(format!("mend {}", files::for_display(path)), format!("{cause}; no file was written")));
            }
        }
        self.files.iter().try_for_each(|(path, (_, after))| {
            let permissions = fs::metadata(path).at(path)?.permissions();
            files::write_with(path, |file| file.write_all(after.as_bytes()).and(file.set_permissions(permissions)).at(path))
        })
    }
}

/// Mended copies, which are served in place of the user's files.
#[derive(Debug)]
pub struct Overlay {
    copies: BTreeMap<PathBuf, PathBuf>,
    unread: Mutex<BTreeSet<PathBuf>>,
    _folder: tempfile::TempDir,
}

impl Overlay {
    pub fn of(patch: &Patch) -> Result<Self> {
        let folder = tempfile::tempdir().attempt("make a temporary folder")?;
        let copy = |(index, (path, (_, after))): (usize, (&PathBuf, &(String, String)))| {
            let copy = folder.path().join(index.to_string()).join(files::name(path));
            files::write(&copy, after).map(|()| (path.clone(), copy))
        };
        let copies = patch.files.iter().enumerate().map(copy).collect::<Result<_>>()?;
        Ok(Self { copies, unread: Mutex::new(patch.files.keys().cloned().collect()), _folder: folder })
    }

    /// The file to read for this one.
    pub fn stand_in(&self, path: &Path) -> PathBuf {
        let Some((real, copy)) = path.canonicalize().ok().and_then(|real| self.copies.get_key_value(&real)) else {
            return path.into();
        };
        self.unread().remove(real);
        copy.clone()
    }

    /// Puts the mended files of `folder` into a copy of it.
    pub fn lay_over(&self, folder: &Path, copy: &Path) -> Result<()> {
        let folder = folder.canonicalize().at(folder)?;
        let mut inside = self.copies.keys().filter_map(|path| Some((path, path.strip_prefix(&folder).ok()?)));
        inside.try_for_each(|(path, name)| fs::copy(self.stand_in(path), copy.join(name)).map(drop).at(path))
    }

    /// The files that no run has read, and that no trial therefore vouches for.
    pub fn unread(&self) -> std::sync::MutexGuard<'_, BTreeSet<PathBuf>> {
        self.unread.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
