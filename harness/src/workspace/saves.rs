//! Notices when the user saves a file.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::{path::Path, path::PathBuf, time::Duration};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::output;
use crate::error::{Attempt, Result};
use crate::{files, limits};

/// An editor saves in several steps, and Git changes many files.
const PAUSE: Duration = Duration::from_millis(30);

/// Changes with every save.
type Stamp = (u64, u64, i64, i64);

pub struct Saves {
    watcher: RecommendedWatcher,
    events: UnboundedReceiver<()>,
    /// An event has come, and has not been looked into.
    is_stirred: bool,
    places: BTreeSet<PathBuf>,
    watched: BTreeSet<PathBuf>,
    stamps: BTreeMap<PathBuf, Stamp>,
}

/// Editors' own files, and results. A run that wrote one would otherwise start the next.
fn is_noise(path: &Path) -> bool {
    let name = files::name(path);
    let is_editors = name.starts_with(".#") || name == "4913" || ["~", "#", "___"].iter().any(|end| name.ends_with(end));
    let is_scratch = path.extension().is_some_and(|end| ["swp", "swo", "swx", "tmp", "log"].iter().any(|known| end == *known));
    let id = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    is_editors
        || is_scratch
        || output::is_ours(path)
        || ["/dev/stdout", "/dev/stderr"].iter().any(|own| id(own.as_ref()) == id(path))
}

impl Saves {
    pub fn new() -> Result<Self> {
        let (sender, events) = unbounded_channel();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Our own reading makes events too.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = sender.send(());
            }
        });
        let (places, watched, stamps) = Default::default();
        Ok(Self { watcher: watcher.attempt("watch files")?, events, is_stirred: false, places, watched, stamps })
    }

    /// Files, and folders with all in them that Git does not ignore.
    pub fn follow(&mut self, places: BTreeSet<PathBuf>) -> Result<()> {
        self.places = places;
        let found = self.survey()?;
        // What was saved since the last look is still news.
        self.stamps.retain(|path, _| self.places.iter().any(|place| path.starts_with(place)));
        self.stamps = found.into_iter().chain(std::mem::take(&mut self.stamps)).collect();
        Ok(())
    }

    /// Folders are watched one by one, because those that Git ignores can be vast.
    fn survey(&mut self) -> Result<BTreeMap<PathBuf, Stamp>> {
        let mut stamps = BTreeMap::new();
        self.watched.retain(|folder| folder.is_dir());
        for place in &self.places {
            let mut walk = ignore::WalkBuilder::new(place);
            walk.hidden(false).ignore(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
            let below = walk.build().flatten().take(2 * limits::TREE_FILES).map(ignore::DirEntry::into_path);
            // A file that is saved by renaming shows only in its folder.
            for path in place.parent().filter(|_| !place.is_dir()).map(PathBuf::from).into_iter().chain(below) {
                match path.metadata() {
                    Ok(found) if found.is_dir() && self.watched.insert(path.clone()) => {
                        let watching = self.watcher.watch(&path, RecursiveMode::NonRecursive);
                        watching
                            .or_else(|error| if path.is_dir() { Err(error) } else { Ok(()) })
                            .attempt(format!("watch {}", path.display()))?;
                    }
                    Ok(found) if found.is_file() && !is_noise(&path) => {
                        stamps.insert(path, (found.ino(), found.len(), found.mtime(), found.mtime_nsec()));
                    }
                    _ => {}
                }
            }
        }
        Ok(stamps)
    }

    /// The files that were saved, made or removed. Nothing is lost if the wait is dropped.
    pub async fn next(&mut self) -> Result<BTreeSet<PathBuf>> {
        loop {
            self.is_stirred = self.is_stirred || self.events.recv().await.is_some();
            let _ = tokio::time::timeout(PAUSE * 10, async {
                while tokio::time::timeout(PAUSE, self.events.recv()).await.is_ok() {}
            })
            .await;
            self.is_stirred = false;
            let found = self.survey()?;
            let earlier = std::mem::replace(&mut self.stamps, found);
            let changed = earlier.keys().chain(self.stamps.keys()).filter(|path| earlier.get(*path) != self.stamps.get(*path));
            if let Some(changed) = Some(BTreeSet::from_iter(changed.cloned())).filter(|changed| !changed.is_empty()) {
                return Ok(changed);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_save_is_seen_however_it_is_made_and_an_editors_own_files_are_not() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        files::write(&path("chart/.gitignore"), "ignored").and(files::write(&path("values.yaml"), "")).unwrap();
        let mut saves = Saves::new().unwrap();
        saves.follow([path("chart"), path("values.yaml")].into()).unwrap();
        for name in ["chart/new/deeper/a.yaml", "chart/new/deeper/a.yaml", "values.yaml"] {
            for noise in ["chart/.a.yaml.swp", "chart/a.yaml~", "chart/ignored", "beside.yaml"] {
                files::write(&path(noise), "").unwrap();
            }
            files::write(&path(name), "a: 1").unwrap();
            assert_eq!(crate::wait::within(name, saves.next()).await.unwrap(), [path(name)].into());
        }
        std::fs::remove_dir_all(path("chart/new")).unwrap();
        assert_eq!(crate::wait::within("a removal", saves.next()).await.unwrap(), [path("chart/new/deeper/a.yaml")].into());
    }
}
