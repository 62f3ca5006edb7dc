//! What is tested, recognised from what the user wrote.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::model::{ARGO, Json, Object};
use crate::workspace::{self, ChartReference, Placeholders, archive, git, read_chart};
use crate::{files, yaml};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Chart,
    Kustomize,
    Manifests,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Folder {
        path: PathBuf,
        layout: Layout,
    },
    /// One file of plain manifests.
    Manifest(PathBuf),
    Package(PathBuf),
    Application(PathBuf),
    /// A chart in a Helm or OCI repository. The version may be a range.
    Remote {
        repository: String,
        chart: String,
        version: String,
    },
    /// A folder or a file as it was at a Git ref.
    AtRef {
        path: PathBuf,
        layout: Layout,
        reference: String,
    },
}

impl Subject {
    pub fn parse(written: &str) -> Result<Self> {
        let given = Path::new(written);
        if files::is_stream(given) {
            return if archive::is_package(given)? { Ok(Self::Package(given.into())) } else { Self::file(given.into()) };
        }
        if written.starts_with("git@") && !given.exists() || written.starts_with("ssh://") {
            return Err(Error::input(format!("{written} is an SSH URL; clone it and name the folder")));
        }
        if written.contains("://") || written.starts_with("@charts@/") {
            let ChartReference { repository, chart, version } = ChartReference::parse(written)?;
            return Ok(Self::Remote { repository, chart, version });
        }
        let path = given.canonicalize().map_err(|_| {
            Error::input(format!(
                "no such chart: `{written}`; name a chart folder, a .tgz, a folder of manifests, an Application file, or REPOSITORY-URL/CHART@VERSION"
            ))
        })?;
        let name = files::name(&path);
        if path.is_dir() {
            Ok(Self::Folder { layout: layout(&path)?, path })
        } else if archive::is_package(&path)? {
            Ok(Self::Package(path))
        } else if name == "Chart.yaml" || name.starts_with("kustomization.") {
            Self::parse(&path.parent().unwrap_or(&path).display().to_string())
        } else {
            Self::file(path)
        }
    }

    /// Like [`Self::parse`], but a word that is no path may be a Git ref of `candidate`.
    pub fn parse_previous(written: &str, candidate: &Subject) -> Result<Self> {
        // A clone in CI has no local branch but the one that is checked out.
        let reference = |path| {
            [written.into(), format!("origin/{written}")].into_iter().find(|name| git::has_commit(git::folder_of(path), name))
        };
        match (Self::parse(written), candidate) {
            (Ok(subject), _) => Ok(subject),
            (Err(_), Self::Folder { path, .. } | Self::Application(path) | Self::Manifest(path))
                if !files::is_stream(path)
                    && let Some(reference) = reference(path) =>
            {
                Ok(Self::AtRef { path: path.clone(), layout: candidate.layout(), reference })
            }
            (Err(_), Self::Remote { repository, chart, .. }) if written.starts_with(|first: char| first.is_ascii_digit()) => {
                Ok(Self::Remote { repository: repository.clone(), chart: chart.clone(), version: written.into() })
            }
            (Err(error), _) => Err(Error::input(format!("--upgrade-from `{written}` is not a Git ref here either: {error}"))),
        }
    }

    fn file(path: PathBuf) -> Result<Self> {
        let objects = read_objects(&path)?;
        let applications = objects.iter().filter(|object| object.key().is_application()).count();
        let only_argo = objects.iter().all(|object| object.key().is_application() || object.key().is(ARGO, "AppProject"));
        match applications {
            1 if only_argo => match objects.iter().filter(|object| object.key().is_application()).find_map(misshapen_field) {
                Some(field) => Err(Error::input(format!("{}: {field} must be keys with values", files::for_display(&path)))),
                None => Ok(Self::Application(path)),
            },
            _ if objects.iter().any(|object| !object.kind().is_empty()) => Ok(Self::Manifest(path)),
            _ => Err(Error::input(format!("{} holds no Kubernetes object; pass values with -f", files::for_display(&path)))),
        }
    }

    /// The default namespace and release name.
    pub fn name(&self) -> Result<String> {
        Ok(match self {
            Self::Folder { path, layout: Layout::Chart } => {
                // A broken Chart.yaml is for Helm to describe, as a render error.
                read_chart(path).ok().map(|chart| chart.name).filter(|name| !name.is_empty()).unwrap_or_else(|| files::name(path))
            }
            Self::Folder { path, .. } | Self::AtRef { path, .. } => files::name(path),
            Self::Manifest(path) => files::label(path),
            Self::Package(path) => read_chart(&archive::unpack_chart(path)?.folder)?.name,
            Self::Application(path) => read_objects(path)?
                .iter()
                .find(|object| object.key().is_application())
                .map(|app| app.name().into())
                .unwrap_or_default(),
            Self::Remote { chart, .. } => chart.clone(),
        })
    }

    /// Its file or folder in the working tree.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Folder { path, .. } | Self::Manifest(path) | Self::Package(path) | Self::Application(path) => Some(path),
            Self::Remote { .. } | Self::AtRef { .. } => None,
        }
    }

    pub fn takes_values(&self) -> bool {
        matches!(self, Self::Application(_)) || self.layout() == Layout::Chart
    }

    pub fn layout(&self) -> Layout {
        match self {
            Self::Folder { layout, .. } | Self::AtRef { layout, .. } => *layout,
            Self::Package(_) | Self::Remote { .. } => Layout::Chart,
            Self::Manifest(_) | Self::Application(_) => Layout::Manifests,
        }
    }
}

/// A field that the harness adds to, and that is not a map.
pub(super) fn misshapen_field(application: &Object) -> Option<String> {
    let listed = (0..application.list("/spec/sources").len()).map(|index| format!("/spec/sources/{index}"));
    let sources = listed.chain(["/spec/source".into()]).flat_map(|source| [format!("{source}/helm"), source]);
    let mut fields = ["/metadata", "/spec", "/spec/syncPolicy", "/spec/destination"].map(String::from).into_iter().chain(sources);
    fields.find(|field| application.has(field) && !application.at(field).is_object()).map(|field| field[1..].replace('/', "."))
}

fn read_objects(path: &Path) -> Result<Vec<Object>> {
    let text = Placeholders::stand_ins().fill(&files::read_input(path)?);
    Ok(yaml::parse_manifests(&files::for_display(path), &text)?.into_iter().map(Object::from).collect())
}

fn layout(folder: &Path) -> Result<Layout> {
    let entries = files::list(folder)?;
    if folder.join("Chart.yaml").is_file() {
        Ok(Layout::Chart)
    } else if ["kustomization.yaml", "kustomization.yml", "Kustomization"].iter().any(|name| folder.join(name).is_file()) {
        Ok(Layout::Kustomize)
    } else if entries.iter().any(|entry| entry.join("Chart.yaml").is_file()) {
        Err(Error::input(format!(
            "{0} holds charts but is not one; name one of them, or use --all --chart-dirs {0}",
            files::for_display(folder)
        )))
    } else if folder.join("templates").is_dir() && folder.join("values.yaml").is_file() {
        Err(Error::input(format!("{} looks like a chart, but has no Chart.yaml", files::for_display(folder))))
    } else if workspace::manifest_files(folder)?.is_empty() {
        workspace::ignored::check_manifests(folder)?;
        Err(Error::input(format!("{} has no Chart.yaml, no kustomization and no manifests", files::for_display(folder))))
    } else {
        Ok(Layout::Manifests)
    }
}
