//! What could be a root, going by the repository's files alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::error::Result;
use crate::model::{App, Json, Object};
use crate::survey::{Survey, is_node};
use crate::workspace::{Placeholders, manifest_files, read_chart};
use crate::{files, yaml};

/// Up to this many files in a folder may be alternatives, such as a root for each environment. More are a collection.
const ALTERNATIVES: usize = 3;

#[derive(Clone)]
pub struct Candidate {
    /// From the working directory.
    pub path: PathBuf,
    /// The Applications and sets written in it. A chart's are not known before it is rendered.
    pub definitions: Vec<Object>,
}

/// Its templates are searched, not rendered: the values that switch children on may not be the defaults.
pub fn is_app_of_apps(chart: &Path) -> bool {
    let declares_child = |text: String| {
        text.contains("argoproj.io/")
            && text.lines().any(|line| line.trim().replace(['"', '\''], "").starts_with("kind: Application"))
    };
    let templates = ignore::WalkBuilder::new(chart.join("templates")).standard_filters(false).build().flatten();
    templates.filter_map(|entry| files::read_input(entry.path()).ok()).any(declares_child)
}

fn is_bootstrap_chart(folder: &Path) -> bool {
    let chart = read_chart(folder).unwrap_or_default();
    // Argo CD's own chart for declaring Applications in values.
    let has_helper = chart.dependencies.iter().flatten().any(|dependency| dependency.name == "argocd-apps");
    chart.kind != "library" && (has_helper || is_app_of_apps(folder))
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).into()
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// All that a kustomization includes from this repository, at any depth.
fn included(folder: &Path, found: &mut BTreeSet<PathBuf>) {
    let text = ["kustomization.yaml", "kustomization.yml"].iter().find_map(|name| files::read_input(&folder.join(name)).ok());
    let listing: Value = text.and_then(|text| yaml::parse_as_helm("kustomization", &text).ok()).unwrap_or_default();
    for entry in ["/resources", "/bases", "/components"].iter().flat_map(|list| listing.texts(list)) {
        if let Some(path) = folder.join(entry).canonicalize().ok().filter(|path| found.insert(path.clone())) {
            included(&path, found);
        }
    }
}

/// Those that are likeliest to render the others come first.
pub fn find() -> Result<Vec<Candidate>> {
    let all: Vec<_> =
        manifest_files(".".as_ref())?.iter().map(|file| file.strip_prefix(".").unwrap_or(file).to_owned()).collect();
    let folders_with =
        |stem: &str| all.iter().filter(|file| files::stem(file) == stem).map(|file| folder_of(file)).collect::<Vec<_>>();
    let charts = folders_with("Chart");
    let is_in_chart =
        |path: &Path| charts.iter().any(|chart| path != chart && (chart == Path::new(".") || path.starts_with(chart)));
    let read = |file: &PathBuf| {
        files::read_input(file).ok().filter(|text| text.contains("argoproj.io/"))?;
        let objects = Placeholders::stand_ins().read_objects(file).ok()?.into_iter();
        // A patch has a kind too, but no destination.
        let is_whole = |object: &Object| is_node(object) && (object.has("/spec/destination") || object.has("/spec/generators"));
        let definitions: Vec<_> = objects.filter(is_whole).collect();
        (!definitions.is_empty()).then(|| (real(file), Candidate { path: file.clone(), definitions }))
    };
    let written: BTreeMap<_, _> = all.iter().filter(|file| !is_in_chart(file)).filter_map(read).collect();
    let (mut found, mut taken) = (Vec::new(), BTreeSet::new());
    for path in folders_with("kustomization") {
        let mut parts = BTreeSet::new();
        included(&path, &mut parts);
        let definitions: Vec<_> =
            parts.iter().filter_map(|part| written.get(part)).flat_map(|file| file.definitions.clone()).collect();
        found.extend((!definitions.is_empty()).then_some(Candidate { path, definitions }));
        taken.extend(parts);
    }
    found.extend(written.into_values());
    found.retain(|candidate| !taken.contains(&real(&candidate.path)));
    let bootstrapping = charts.iter().filter(|chart| !is_in_chart(chart) && is_bootstrap_chart(chart));
    found.extend(bootstrapping.map(|chart| Candidate { path: chart.clone(), definitions: Vec::new() }));
    let others = found.clone();
    found.sort_by_cached_key(|candidate| {
        let is_named = others.iter().any(|other| other.path != candidate.path && other.names(&candidate.path));
        let sounds_like_one = ["root", "bootstrap"].iter().any(|word| files::stem(&candidate.path).contains(word));
        (is_named, !sounds_like_one, candidate.path.components().count(), candidate.path.clone())
    });
    Ok(found)
}

impl Candidate {
    fn names(&self, path: &Path) -> bool {
        let sources = self.definitions.iter().flat_map(|definition| App(definition).sources());
        sources
            .map(|source| source.text("/path").trim_start_matches("./"))
            .any(|folder| !folder.is_empty() && path.starts_with(folder))
    }

    /// Whether the tree brings this about by itself.
    pub fn is_in(&self, survey: &Survey) -> bool {
        let path = real(&self.path);
        if path.is_dir() && survey.nodes.iter().any(|node| node.reads.paths.contains(&path)) {
            return true;
        }
        // By more than its name, which each environment may use again.
        let is_rendered = |definition: &Object| {
            let mut namesakes = survey.nodes.iter().filter(|node| node.name() == definition.name());
            namesakes.any(|node| {
                let reads_it = survey
                    .ancestors(node)
                    .next()
                    .is_some_and(|parent| parent.reads.paths.iter().any(|read| path.starts_with(read)));
                reads_it || node.definition["spec"] == definition["spec"]
            })
        };
        !self.definitions.is_empty() && self.definitions.iter().all(is_rendered)
    }

    /// The whole folder, if it holds nothing but many such files and this one does not install them.
    pub fn with_its_neighbours(self, all: &[Candidate]) -> Self {
        let folder = folder_of(&self.path);
        let files = if self.path.is_file() { manifest_files(&folder).unwrap_or_default() } else { Vec::new() };
        let members: Option<Vec<_>> = files.iter().map(|file| all.iter().find(|other| real(&other.path) == real(file))).collect();
        match members.filter(|members| members.len() > ALTERNATIVES && !self.names(&self.path)) {
            Some(members) => Self { path: folder, definitions: members.iter().flat_map(|one| one.definitions.clone()).collect() },
            None => self,
        }
    }
}
