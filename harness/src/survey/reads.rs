//! Which files and repositories a render is made from.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::files;
use crate::model::{App, Json};
use crate::workspace::{read_chart, with_dependencies};

#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// Files and folders on this machine.
    pub paths: Vec<PathBuf>,
    /// Whether it surely reads no others. Kustomize, Jsonnet and plugins can read any.
    pub is_complete: bool,
    /// Whether the render may depend on the kinds that the cluster serves.
    pub asks_for_apis: bool,
    pub remotes: Vec<Remote>,
}

/// What a mirror would have to hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Remote {
    Git { url: String },
    Chart { url: String, name: String, version: String },
}

impl Remote {
    pub fn url(&self) -> &str {
        match self {
            Self::Git { url } | Self::Chart { url, .. } => url,
        }
    }

    /// The dependencies of a chart that are not vendored.
    pub fn dependencies_of(chart: &Path) -> Vec<Self> {
        let vendored: Vec<_> =
            files::list(&chart.join("charts")).unwrap_or_default().iter().map(|one| files::name(one)).collect();
        let listed = read_chart(chart).unwrap_or_default().dependencies.into_iter().flatten();
        let lacking = listed.filter(|dependency| !vendored.iter().any(|entry| entry.starts_with(&dependency.name)));
        let remotes = lacking.filter_map(|dependency| {
            let url = dependency.repository.filter(|url| url.contains("://") && !url.starts_with("file:"))?;
            let version = dependency.version.unwrap_or("*".into());
            Some(Self::Chart { url: url.trim_end_matches('/').into(), name: dependency.name, version })
        });
        remotes.collect()
    }
}

fn all_below(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    walk.build().flatten().map(ignore::DirEntry::into_path)
}

/// Whether the chart's own files, or a package among them, may ask which APIs the cluster has.
pub fn asks_for_apis(chart: &Path) -> bool {
    all_below(chart).any(|file| {
        files::name(&file).ends_with(".tgz") || std::fs::read_to_string(file).is_ok_and(|text| text.contains("APIVersions"))
    })
}

/// Without `.` and `..`. The file may be gone, so the system cannot be asked.
fn tidied(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, part| {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            other => tidy.push(other),
        }
        tidy
    })
}

impl Reads {
    /// `repository` gives the folder that is served for a Git URL, and `shelf` what is served for a chart repository.
    pub fn of(app: App, repository: &dyn Fn(&str) -> Option<PathBuf>, shelf: &dyn Fn(&str) -> Vec<PathBuf>) -> Self {
        let mut reads = Self { is_complete: true, ..Self::default() };
        for (index, source) in app.sources().iter().enumerate() {
            let (url, chart) = (source.text("/repoURL").trim_end_matches('/'), source.text("/chart"));
            let root = repository(url).filter(|_| chart.is_empty());
            let folder = root.as_ref().map(|root| tidied(&root.join(source.text("/path").trim_start_matches('/'))));
            let renders = source.has("/path") || !source.has("/ref");
            match &folder {
                Some(folder) if renders => reads.add_folder(source, folder),
                Some(_) => {}
                None if chart.is_empty() => {
                    // An alias may serve the artifact from a folder.
                    reads.is_complete &= !url.starts_with("oci://");
                    reads.remotes.push(Remote::Git { url: url.into() });
                }
                None => {
                    let url = if url.contains("://") { url.into() } else { format!("oci://{url}") };
                    let version = app.revisions().get(index).copied().filter(|version| !version.is_empty());
                    let version = version.unwrap_or(source.text("/targetRevision")).into();
                    let own = shelf(&url).into_iter().flat_map(|shelf| [shelf.join(chart), shelf]);
                    for folder in own.filter(|folder| read_chart(folder).is_ok_and(|found| found.name == chart)) {
                        reads.remotes.extend(Remote::dependencies_of(&folder));
                        reads.paths.extend(with_dependencies(&folder).iter().filter_map(|path| path.canonicalize().ok()));
                    }
                    reads.remotes.push(Remote::Chart { url, name: chart.into(), version });
                }
            }
            reads.asks_for_apis |= folder.is_none() && (renders || !chart.is_empty());
            let parameters = source.list("/helm/fileParameters").iter().map(|parameter| parameter.text("/path"));
            for file in source.texts("/helm/valueFiles").chain(parameters).filter(|file| !file.contains("://")) {
                let (first, rest) = file.split_once('/').unwrap_or((file, ""));
                let named = app.sources().iter().find(|other| first.strip_prefix('$') == Some(other.text("/ref")));
                match named {
                    Some(other) => reads.add_file(repository(other.text("/repoURL")), rest),
                    None if first.is_empty() => reads.add_file(root.clone(), rest),
                    None => reads.add_file(folder.clone(), file),
                }
            }
            reads.is_complete &= !source.to_string().contains("ARGOCD_APP_REVISION");
        }
        let charts = reads.remotes.iter().filter(|remote| matches!(remote, Remote::Chart { .. }));
        reads.paths.extend(charts.flat_map(|chart| shelf(chart.url())).filter_map(|path| path.canonicalize().ok()));
        reads
    }

    fn add_folder(&mut self, source: &Value, folder: &Path) {
        let is_chart = folder.join("Chart.yaml").is_file();
        let folders = if is_chart { with_dependencies(folder) } else { vec![folder.into()] };
        let leads_elsewhere = |file: PathBuf| {
            let name = files::name(&file).to_lowercase();
            let is_tool = name.starts_with("kustomization") || name.ends_with(".jsonnet") || name == "requirements.yaml";
            file.is_symlink() || is_tool || name.starts_with(".argocd-source")
        };
        self.is_complete &= !source.has("/plugin")
            && !source.has("/kustomize")
            && folder.canonicalize().is_ok_and(|real| real == folder)
            && !folders.iter().flat_map(|folder| all_below(folder)).any(leads_elsewhere);
        for chart in folders.iter().filter(|_| is_chart) {
            let lacking = Remote::dependencies_of(chart);
            self.asks_for_apis |= !lacking.is_empty() || asks_for_apis(chart);
            self.remotes.extend(lacking);
        }
        self.paths.extend(folders);
    }

    fn add_file(&mut self, folder: Option<PathBuf>, file: &str) {
        let Some(path) = folder.map(|folder| tidied(&folder.join(file.trim_start_matches('/')))) else { return };
        let is_linked = path.ancestors().any(Path::is_symlink);
        self.is_complete &= !is_linked && !file.contains(['$', '*', '?', '[', '{']);
        self.paths.push(path);
    }
}
