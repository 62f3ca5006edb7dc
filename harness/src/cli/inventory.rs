//! What a subject needs mirrored: images, charts and repositories, its children's included.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::{Attempt, Result};
use crate::files;
use crate::model::{App, Json, Object, location, workload};
use crate::runner::preview;
use crate::scenario::{Layout, Scenario, Subject, root::GivenValues};
use crate::sources::{Prepared, helm::Helm, helm::Release};
use crate::toolchain::Toolchain;
use crate::workspace::{Placeholders, git, parse_alias, read_chart, values::read_values};

/// What the subject needs, less what the version being upgraded from needed already.
pub async fn additions(toolchain: &Toolchain, scenario: &Scenario) -> Result<BTreeSet<String>> {
    let options = &scenario.options;
    let mut needs = Inventory::of(toolchain, scenario, &scenario.subject, &options.subject.values, &options.subject.set).await?;
    if let Some(previous) = &scenario.previous {
        let GivenValues { files: values, set } = GivenValues::for_previous(options, previous);
        needs = &needs - &Inventory::of(toolchain, scenario, previous, values, set).await?;
    }
    Ok(needs)
}

#[derive(Default)]
struct Inventory {
    lines: BTreeSet<String>,
    /// Rendered objects that have not been looked at yet.
    pending: Vec<Object>,
}

impl Inventory {
    async fn of(
        toolchain: &Toolchain,
        scenario: &Scenario,
        subject: &Subject,
        values: &[PathBuf],
        set: &[String],
    ) -> Result<BTreeSet<String>> {
        let helm = Helm {
            program: toolchain.program("helm", scenario.versions).await?,
            kubernetes: scenario.versions.kubernetes.version.clone(),
        };
        let prepared = Prepared::download(subject, &helm).await?;
        let root = git::top_level(&prepared.folder).unwrap_or(prepared.folder.clone());
        let path = Path::new(".").join(prepared.folder.strip_prefix(&root).unwrap_or(Path::new(""))).display().to_string();
        let placeholders = Placeholders { path, ..Placeholders::stand_ins() };
        let aliases = scenario
            .options
            .subject
            .repo_aliases
            .iter()
            .filter_map(|alias| parse_alias(alias).ok())
            .map(|(url, path)| (url.to_owned(), path));
        let own = git::remotes(&root).into_iter().chain([crate::model::REPO_URL.into()]).map(|url| (url, root.clone()));
        let folders: Vec<_> = aliases.chain(own).collect();
        let folder_of =
            |url: &str| folders.iter().find(|(known, _)| location(known) == location(url)).map(|(_, folder)| folder.clone());
        let renderer = preview::Renderer {
            helm: &helm,
            kustomize: toolchain.program("kustomize", scenario.versions).await?,
            folder_of: &folder_of,
            online: true,
        };
        let mut inventory = Self::default();
        let rendered = match subject {
            Subject::Manifest(file) | Subject::Application(file) => renderer.plain(file).await?,
            _ if !prepared.folder.join("Chart.yaml").is_file() => renderer.plain(&prepared.folder).await?,
            _ => {
                let scratch = tempfile::tempdir().attempt("make a temporary folder")?;
                let set = set.iter().map(|pair| placeholders.fill_pair(pair)).collect();
                let mut release = Release {
                    name: scenario.release.clone(),
                    namespace: scenario.namespace.clone(),
                    value_files: Vec::new(),
                    set,
                };
                let documents = values.iter().map(|file| read_values(file)).collect::<Result<Vec<_>>>()?.concat();
                for (index, text) in documents.iter().enumerate() {
                    release.value_files.push(scratch.path().join(format!("{index}.yaml")));
                    files::write(&release.value_files[index], placeholders.fill(text))?;
                }
                inventory.note_chart(subject, &prepared.folder)?;
                preview::chart(&helm, &prepared.folder, &release, true).await?
            }
        };
        inventory.pending.extend(rendered.into_values().flatten());
        let mut seen = BTreeSet::new();
        while let Some(object) = inventory.pending.pop() {
            inventory.lines.extend(workload::images(&object).filter(|_| crate::model::may_run(&object)).map(str::to_owned));
            if object.key().is_application() && seen.insert(object.key()) {
                inventory.follow(&renderer, App(&object)).await?;
            } else if object.kind() == "ApplicationSet" {
                inventory.lines.insert(format!("# not listed: what {} generates", object.key()));
            }
        }
        Ok(inventory.lines)
    }

    /// The chart itself if it is remote, and the dependencies that are not vendored.
    fn note_chart(&mut self, subject: &Subject, folder: &Path) -> Result<()> {
        let chart = read_chart(folder)?;
        if let Subject::Remote { repository, .. } = subject {
            self.lines.insert(format!("chart {repository}/{}@{}", chart.name, chart.version));
        }
        let vendored: Vec<_> =
            files::list(&folder.join("charts")).unwrap_or_default().iter().map(|entry| files::name(entry)).collect();
        for dependency in chart
            .dependencies
            .iter()
            .flatten()
            .filter(|dependency| !vendored.iter().any(|entry| entry.starts_with(&dependency.name)))
        {
            if let Some(repository) =
                dependency.repository.as_ref().filter(|url| url.contains("://") && !url.starts_with("file:"))
            {
                let version = dependency.version.as_deref().unwrap_or("*");
                self.lines.insert(format!("chart {}/{}@{version}", repository.trim_end_matches('/'), dependency.name));
            }
        }
        Ok(())
    }

    async fn follow(&mut self, renderer: &preview::Renderer<'_>, app: App<'_>) -> Result<()> {
        for source in app.sources() {
            let (url, chart) = (source.text("/repoURL").trim_end_matches('/'), source.text("/chart"));
            let local = (renderer.folder_of)(url);
            let subject = match &local {
                _ if !chart.is_empty() => {
                    let repository = if url.contains("://") { url.into() } else { format!("oci://{url}") };
                    Subject::Remote { repository, chart: chart.into(), version: source.text("/targetRevision").into() }
                }
                Some(root) if source.has("/path") => {
                    Subject::Folder { path: root.join(source.text("/path")), layout: Layout::Manifests }
                }
                Some(_) => continue,
                None => {
                    self.lines.insert(format!("git {url} # its images are listed only with --repo-alias"));
                    continue;
                }
            };
            // An alias for a chart repository is a folder of charts, or the one chart.
            let aliased = local.filter(|_| !chart.is_empty());
            let aliased = aliased.map(|alias| Some(alias.join(chart)).filter(|inner| inner.exists()).unwrap_or(alias));
            let aliased = aliased.map(|path| Subject::parse(&path.to_string_lossy())).transpose()?;
            let folder = Prepared::download(aliased.as_ref().unwrap_or(&subject), renderer.helm).await?;
            if folder.folder.join("Chart.yaml").is_file() {
                self.note_chart(&subject, &folder.folder)?;
            }
            self.pending.extend(renderer.source(app, source, &folder.folder).await?.into_values().flatten());
        }
        Ok(())
    }
}
