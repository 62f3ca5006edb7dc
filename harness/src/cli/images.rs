//! `syncproof images`: the harness's own programs and images, and what a subject needs mirrored.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::argocd::App;
use crate::cluster::LOCAL_PROGRAMS;
use crate::error::{Attempt, Error, Result};
use crate::object::{Json, Object};
use crate::runner::{Prepared, preview};
use crate::scenario::{Options, Provider, Scenario, Subject, read_chart};
use crate::sources::helm::{Helm, Release, read_values};
use crate::sources::{self, Placeholders, git, location};
use crate::toolchain::{ImageSource, Toolchain, Versions, pins};
use crate::{files, judge, suite, workload};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download the pinned programs, assemble the images from packages, and print where they are cached
    Build(Wanted),
    /// Print the images, charts and repositories that a subject needs, as a --mirror-list
    List {
        subject: String,
        #[command(flatten)]
        options: Box<Options>,
    },
    /// Write the harness's programs and images to one file
    Export {
        bundle: PathBuf,
        #[command(flatten)]
        wanted: Wanted,
    },
    /// Fill the cache from a file that `export` wrote
    Import { bundle: PathBuf },
}

#[derive(clap::Args)]
pub struct Wanted {
    /// Argo CD versions [default: 3.4]
    #[arg(long, value_name = "VERSION", value_delimiter = ',', env = "SYNCPROOF_ARGOCD")]
    argocd: Vec<String>,
    /// Kubernetes versions [default: 1.34]
    #[arg(long, value_name = "VERSION", value_delimiter = ',', env = "SYNCPROOF_KUBERNETES")]
    kubernetes: Vec<String>,
    /// Only what this provider needs [default: both]
    #[arg(long, value_enum)]
    provider: Option<Provider>,
    /// Which images kind uses
    #[arg(long, value_enum, default_value = "assembled", env = "SYNCPROOF_IMAGES")]
    images: ImageSource,
}

impl Wanted {
    /// Fetches it all, and returns its places in the cache.
    async fn gather(&self, toolchain: &Toolchain) -> Result<Vec<PathBuf>> {
        let defaults = Versions::default();
        let or_default =
            |chosen: &[String], default: &String| if chosen.is_empty() { vec![default.clone()] } else { chosen.to_vec() };
        let argocd = or_default(&self.argocd, &defaults.argocd.version)
            .iter()
            .map(|version| pins().argocd(version))
            .collect::<Result<Vec<_>>>()?;
        let kubernetes = or_default(&self.kubernetes, &defaults.kubernetes.version)
            .iter()
            .map(|version| pins().kubernetes(version))
            .collect::<Result<Vec<_>>>()?;
        let mut places = BTreeSet::new();
        for versions in argocd.iter().flat_map(|argocd| kubernetes.iter().map(|kubernetes| Versions { argocd, kubernetes })) {
            let local = LOCAL_PROGRAMS.iter().filter(|_| self.provider != Some(Provider::Kind));
            let kind = ["kind", "helm", "kustomize", "argocd"].iter().filter(|_| self.provider != Some(Provider::Local));
            let programs = futures::future::try_join_all(local.chain(kind).map(|name| toolchain.program(name, versions))).await?;
            places.extend(programs.iter().filter_map(|program| program.ancestors().nth(2)).map(PathBuf::from));
            if self.provider != Some(Provider::Local) {
                let images = toolchain.kind_images(self.images, versions).await?;
                let all = [&images.node, &images.argocd, &images.redis, &images.registry, &images.toolbox]
                    .into_iter()
                    .chain(&images.node.preload);
                places.extend(all.map(|image| image.archive.clone()));
            }
        }
        Ok(places.into_iter().collect())
    }
}

pub async fn run(command: Command) -> Result<u8> {
    let toolchain = Toolchain::new(Default::default());
    let text = match command {
        Command::Build(wanted) => wanted.gather(&toolchain).await?.iter().map(|place| format!("{}\n", place.display())).collect(),
        Command::Export { bundle, wanted } => {
            let places = wanted.gather(&toolchain).await?;
            toolchain
                .export(&places, &bundle)
                .map(|()| format!("wrote {} programs and images to {}\n", places.len(), bundle.display()))?
        }
        Command::Import { bundle } => {
            format!("imported {} programs and images into {}\n", toolchain.import(&bundle)?, toolchain.cache.display())
        }
        Command::List { subject, options } => {
            let entry = suite::Entry { options: Options { subject: Some(subject), ..Options::default() }, suite: None };
            let mut lines = BTreeSet::new();
            for scenario in suite::expand(&[entry], &options)?.scenarios {
                lines.extend(additions(&toolchain, &scenario).await.map_err(|error| match error {
                    Error::Command { output, .. } => Error::Input(output),
                    other => other,
                })?);
            }
            lines.into_iter().map(|line| crate::report::inert(&line) + "\n").collect()
        }
    };
    super::print(&text).map(|()| 0)
}

/// What the subject needs, less what the version being upgraded from needed already.
async fn additions(toolchain: &Toolchain, scenario: &Scenario) -> Result<BTreeSet<String>> {
    let options = &scenario.options;
    let mut needs = Inventory::of(toolchain, scenario, &scenario.subject, &options.values, &options.set).await?;
    if let Some(previous) = &scenario.previous {
        let (values, set) = if options.upgrade_from_values.is_empty() {
            (&options.values, &options.set[..])
        } else {
            (&options.upgrade_from_values, &[][..])
        };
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
            .repo_aliases
            .iter()
            .filter_map(|alias| sources::parse_alias(alias).ok())
            .map(|(url, path)| (url.to_owned(), path));
        let own = git::remotes(&root).into_iter().chain([sources::REPO_URL.into()]).map(|url| (url, root.clone()));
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
                let set = set.iter().map(|pair| placeholders.fill(pair)).collect();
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
            inventory.lines.extend(workload::images(&object).filter(|_| judge::may_run(&object)).map(str::to_owned));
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
                    Subject::Folder { path: root.join(source.text("/path")), layout: crate::scenario::Layout::Manifests }
                }
                Some(_) => continue,
                None => {
                    self.lines.insert(format!("git {url} # its images are listed only with --repo-alias"));
                    continue;
                }
            };
            let folder = match local.filter(|_| !chart.is_empty()) {
                Some(alias) => {
                    Prepared::download(
                        &Subject::parse(
                            &[alias.join(chart), alias]
                                .iter()
                                .find(|path| path.exists())
                                .map(|path| path.display().to_string())
                                .unwrap_or_default(),
                        )?,
                        renderer.helm,
                    )
                    .await?
                }
                None => Prepared::download(&subject, renderer.helm).await?,
            };
            if folder.folder.join("Chart.yaml").is_file() {
                self.note_chart(&subject, &folder.folder)?;
            }
            self.pending.extend(renderer.source(app, source, &folder.folder).await?.into_values().flatten());
        }
        Ok(())
    }
}
