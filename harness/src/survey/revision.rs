//! A change: the working tree against its merge base with a target branch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::App;
use crate::scenario::{Options, Scenario, Subject};
use crate::workspace::{Placeholders, git, parse_alias};
use crate::{files, yaml};

/// The options whose files show in the renders of both sides, and those that only name things.
const NO_SETTINGS: [&str; 16] = [
    "subject",
    "values",
    "set",
    "repoAliases",
    "mirrorCharts",
    "upgradeFrom",
    "name",
    "namespace",
    "releaseName",
    "stubChildren",
    "expect",
    "workingTreeAs",
    "standIns",
    "clusters",
    "argocdInstance",
    "argocdNamespace",
];

pub struct Change {
    pub target: String,
    pub root: PathBuf,
    /// The merge base.
    pub base: String,
    /// Absolute paths, uncommitted and untracked ones included.
    pub files: Vec<PathBuf>,
}

fn path_of(subject: &Subject) -> Option<&Path> {
    match subject {
        Subject::Folder { path, .. } | Subject::Manifest(path) | Subject::Package(path) | Subject::Application(path) => {
            Some(path)
        }
        Subject::Remote { .. } | Subject::AtRef { .. } => None,
    }
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// The path, and the files that its description names: a kustomization's bases, a chart's dependencies, a mode's scripts,
/// and the folders of an Application, which start from `root`.
fn with_includes(path: &Path, root: &Path) -> BTreeSet<PathBuf> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![path.to_owned()]);
    while let Some(path) = pending.pop() {
        if !found.insert(path.clone()) {
            continue;
        }
        let descriptions = ["kustomization.yaml", "kustomization.yml", "Chart.yaml"].map(|name| path.join(name));
        for file in descriptions.into_iter().chain([path]).filter(|file| file.is_file() && files::is_yaml(file)) {
            let read = files::read_input(&file).and_then(|text| yaml::parse_as_helm::<Value>("", &text)).unwrap_or_default();
            let named = texts(&read).into_iter().map(|text| text.trim_start_matches("file://"));
            let named = named.filter(|text| !text.is_empty() && !text.starts_with('/'));
            pending.extend(named.filter_map(|text| file.parent()?.join(text).canonicalize().ok()));
            for object in Placeholders::stand_ins().read_objects(&file).unwrap_or_default() {
                let folders = App(&object).sources().iter().filter_map(|source| source["path"].as_str());
                pending.extend(folders.filter_map(|folder| root.join(folder).canonicalize().ok()));
            }
        }
    }
    found
}

impl Change {
    pub fn since(target: &str) -> Result<Self> {
        let (root, base) = git::merge_base(target)?;
        Ok(Self { target: target.into(), files: git::changed_files(target)?, root, base })
    }

    /// A changed file at or below `path`. A submodule that moved is listed as its folder, and changes all in it.
    pub fn file_in(&self, path: &Path) -> Option<&PathBuf> {
        self.files.iter().find(|file| file.starts_with(path) || path.starts_with(file))
    }

    /// Refuses a scenario whose own files this change cannot speak for.
    pub fn check_covers(&self, scenario: &Scenario) -> Result<()> {
        let Some(path) = path_of(&scenario.subject) else { return Ok(()) };
        match git::top_level(if path.is_dir() { path } else { path.parent().unwrap_or(path) }) {
            Some(root) if root != self.root && !files::is_stream(path) => {
                Err(Error::input(format!("{} is in another repository; run syncproof there", files::for_display(path))))
            }
            _ => Ok(()),
        }
    }

    /// A changed file that sets up the cluster, Argo CD or the steps. No render shows what it does.
    pub fn changed_setting(&self, options: &Options) -> Option<&PathBuf> {
        let mut settings = serde_json::to_value(options).unwrap_or_default();
        settings.as_object_mut()?.retain(|key, _| !NO_SETTINGS.contains(&key.as_str()));
        // In a plugin's command, `.` is the folder of a source.
        let words =
            texts(&settings).into_iter().flat_map(|text| text.split(['=', '+', ' ']).filter(|word| *word != ".").chain([text]));
        let paths = words.filter_map(|word| Path::new(word).canonicalize().ok()).filter(|path| path.starts_with(&self.root));
        paths.flat_map(|path| with_includes(&path, &self.root)).find_map(|path| self.file_in(&path))
    }

    /// The scenario with its files taken from `checkout`, which holds the merge base. `None` if the subject is new.
    pub fn before(&self, scenario: &Scenario, checkout: &Path) -> Result<Option<Scenario>> {
        let moved = |path: &Path| Some(checkout.join(path.canonicalize().ok()?.strip_prefix(&self.root).ok()?));
        // A checkout has an empty folder for a submodule.
        let holds = |path: &PathBuf| path.is_file() || files::list(path).is_ok_and(|entries| !entries.is_empty());
        let earlier = |path: &Path| moved(path).filter(holds).unwrap_or_else(|| path.into());
        let mut before = scenario.clone();
        match path_of(&scenario.subject).and_then(|path| Some((path, moved(path)?))) {
            Some((_, old)) if holds(&old) => before.subject = Subject::parse(&old.to_string_lossy())?,
            Some((path, _)) if self.file_in(path).is_some() => return Ok(None),
            Some((path, _)) => {
                return Err(Error::input(format!("Git does not track {}, so it has no earlier form", files::for_display(path))));
            }
            None => {}
        }
        let options = &mut before.options;
        for path in options.subject.values.iter_mut().chain(&mut options.cluster.mirror_charts).chain(&mut options.argocd.project)
        {
            *path = earlier(path);
        }
        for alias in &mut options.subject.repo_aliases {
            let (url, path) = parse_alias(alias)?;
            *alias = format!("{url}={}", earlier(&path).display());
        }
        Ok(Some(before))
    }
}
