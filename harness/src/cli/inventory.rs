//! What a subject needs mirrored: images, charts and repositories, its children's included.

use std::collections::BTreeSet;
use std::path::Path;

use crate::error::{Attempt, Error, Result};
use crate::files;
use crate::model::{Object, glob, may_run, workload};
use crate::runner::{preview, surveyor::Surveyor};
use crate::scenario::{Scenario, Subject, root::GivenValues};
use crate::sources::{Prepared, helm::Helm, helm::Release};
use crate::survey::{Remote, is_node};
use crate::toolchain::Toolchain;
use crate::workspace::{Placeholders, git, read_chart, values::read_values};

/// What the subject needs, less what the version being upgraded from needed already.
pub async fn additions(toolchain: &Toolchain, scenario: &Scenario) -> Result<BTreeSet<String>> {
    let mut connected = scenario.clone();
    // The list is what fills the mirror.
    (connected.mode.disconnected, connected.options.cluster.mirror_list) = (false, None);
    let needs = needs_of(toolchain, &connected).await?;
    let Some(previous) = &scenario.previous else { return Ok(needs) };
    let GivenValues { files, set } = GivenValues::for_previous(&scenario.options, previous);
    (connected.subject, connected.options.subject.values, connected.options.subject.set) =
        (previous.clone(), files.into(), set.into());
    Ok(&needs - &needs_of(toolchain, &connected).await?)
}

fn lines<'a>(objects: impl Iterator<Item = &'a Object>, remotes: impl Iterator<Item = &'a Remote>) -> BTreeSet<String> {
    let line = |remote: &Remote| match remote {
        Remote::Git { url } => format!("git {url}"),
        Remote::Chart { url, name, version } => format!("chart {url}/{name}@{version}"),
    };
    objects.filter(|object| may_run(object)).flat_map(workload::images).map(str::to_owned).chain(remotes.map(line)).collect()
}

/// Argo CD is started only for what takes its help: children, and repositories that are served from this machine.
async fn needs_of(toolchain: &Toolchain, scenario: &Scenario) -> Result<BTreeSet<String>> {
    let options = &scenario.options;
    if options.subject.repo_aliases.is_empty() && options.cluster.mirror_charts.is_empty() && options.subject.root_spec.is_none()
    {
        let (objects, remotes) = preview_of(toolchain, scenario).await?;
        if !objects.iter().any(is_node) {
            return Ok(lines(objects.iter(), remotes.iter()));
        }
    }
    let mut surveyor = Surveyor::new(toolchain, scenario).await?;
    let (survey, mut redactor) = (surveyor.survey().await?, surveyor.redactor());
    redactor.learn(survey.objects());
    let mut needs = lines(survey.objects(), survey.nodes.iter().flat_map(|node| &node.reads.remotes));
    for node in &survey.nodes {
        let Some(words) = node.failure.as_ref().map(|words| redactor.text(words)) else { continue };
        let is_excused = node.is_set()
            || node.uses_a_plugin()
            || node.reads.remotes.iter().any(|remote| matches!(remote, Remote::Git { .. }))
            || options.argocd.stub_children.iter().any(|pattern| glob(pattern, node.name()));
        if !is_excused {
            return Err(Error::input(format!("cannot render {}: {words}", node.key())));
        }
        needs.insert(format!("# not listed: the images of {}: {}", node.key(), words.replace('\n', " ")));
    }
    Ok(needs)
}

/// The subject's own objects, the chart itself if it is remote, and the dependencies that are not vendored.
async fn preview_of(toolchain: &Toolchain, scenario: &Scenario) -> Result<(Vec<Object>, Vec<Remote>)> {
    let helm = Helm::for_scenario(toolchain, scenario).await?;
    let prepared = Prepared::download(&scenario.subject, &helm).await?;
    let file = if let Subject::Manifest(file) | Subject::Application(file) = &scenario.subject { Some(file) } else { None };
    if file.is_some() || !prepared.folder.join("Chart.yaml").is_file() {
        let kustomize = toolchain.program("kustomize", scenario.versions).await?;
        let rendered = preview::plain(&kustomize, file.unwrap_or(&prepared.folder)).await?;
        return Ok((rendered.into_values().flatten().collect(), Vec::new()));
    }
    let root = git::top_level(&prepared.folder).unwrap_or(prepared.folder.clone());
    let path = Path::new(".").join(prepared.folder.strip_prefix(&root).unwrap_or(Path::new(""))).display().to_string();
    let placeholders = Placeholders { path, ..Placeholders::stand_ins() };
    let scratch = tempfile::tempdir().attempt("make a temporary folder")?;
    let given = &scenario.options.subject;
    let mut release = Release {
        name: scenario.release.clone(),
        namespace: scenario.namespace.clone(),
        value_files: Vec::new(),
        set: given.set.iter().map(|pair| placeholders.fill_pair(pair)).collect(),
    };
    let own = given.values.iter().map(|file| prepared.values_file(&scenario.subject, &scenario.options, file));
    let documents = own.map(|file| read_values(&file)).collect::<Result<Vec<_>>>()?.concat();
    for (index, text) in documents.iter().enumerate() {
        release.value_files.push(scratch.path().join(format!("{index}.yaml")));
        files::write(&release.value_files[index], placeholders.fill(text))?;
    }
    let (chart, mut remotes) = (read_chart(&prepared.folder)?, Remote::dependencies_of(&prepared.folder));
    if let Subject::Remote { repository, .. } = &scenario.subject {
        remotes.push(Remote::Chart { url: repository.clone(), name: chart.name, version: chart.version });
    }
    Ok((preview::chart(&helm, &prepared.folder, &release, true).await?.into_values().flatten().collect(), remotes))
}
