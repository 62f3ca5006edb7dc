//! Turns a subject into served sources and a root Application.

use std::path::{Path, PathBuf};
use std::{cell::RefCell, sync::Arc};

use serde_json::{Value, json};

use super::{Recorder, advice::Rewrite, preview, render_errors};
use crate::argocd::root_application;
use crate::error::{Error, Result};
use crate::files;
use crate::history::Entry;
use crate::model::{ARGO, App, Json, Key, Meaning, Object, Provider, location};
use crate::pins::HELM_VERSION;
use crate::scenario::root::{self, GivenValues, HelmSource};
use crate::scenario::{Layout, Options, Scenario, Subject};
use crate::sources::{Prepared, Sources, helm::Release, helm::Rendered};
use crate::workspace::values::{KeyPath, read_values, split_set};
use crate::workspace::{Placeholders, archive::holds_charts, git, ignored, parse_alias, templates};

/// The candidate, or the version being upgraded from.
pub struct Version {
    pub subject: Subject,
    prepared: Option<Prepared>,
    /// Each document of the values files, placeholders unfilled, with the file that it is from.
    values: Vec<(PathBuf, String)>,
    set: Vec<String>,
    /// Which of the root's sources takes the values.
    helm_source: usize,
    is_candidate: bool,
    pub preview: Option<Rendered>,
}

pub struct Published {
    pub application: Object,
    /// Each with the file that it is from.
    pub projects: Vec<(String, Object)>,
    /// What the root must resolve to, where that is known beforehand.
    pub revision: Option<String>,
}

pub struct Stage<'a> {
    scenario: &'a Scenario,
    sources: Arc<Sources>,
    rewrite: Option<&'a Rewrite>,
    placeholders: RefCell<Placeholders>,
    pub candidate: Version,
    pub previous: Option<Version>,
    pub uses_the_registry: bool,
}

impl Version {
    fn new(subject: &Subject, options: &Options, is_candidate: bool) -> Result<Self> {
        let prepared = Prepared::local(subject)?;
        let exported = prepared.as_ref().and_then(|prepared| prepared.exported.clone());
        let subject = exported.as_ref().unwrap_or(subject);
        let given = if is_candidate { GivenValues::for_candidate(options) } else { GivenValues::for_previous(options, subject) };
        if exported.is_some() {
            root::check(subject, options, given)?;
        }
        let own = |path: &PathBuf| prepared.as_ref().map_or(path.clone(), |found| found.values_file(subject, options, path));
        let documents = |path: &PathBuf| Ok(read_values(&own(path))?.into_iter().map(|text| (path.clone(), text)).collect());
        let values = given.files.iter().map(documents).collect::<Result<Vec<Vec<_>>>>()?.concat();
        Ok(Self {
            prepared,
            subject: subject.clone(),
            values,
            set: given.set.iter().flat_map(|pairs| split_set(pairs)).collect(),
            helm_source: 0,
            preview: None,
            is_candidate,
        })
    }

    /// Chooses among an Application's sources, now that the served ones can be looked into.
    fn find_helm_source(
        &mut self,
        scenario: &Scenario,
        given: GivenValues,
        sources: &Sources,
        recorder: &mut Recorder,
    ) -> Result<()> {
        if given.is_empty() || !matches!(self.subject, Subject::Application(_)) {
            return Ok(());
        }
        let application = root::outline(&self.subject, &scenario.options)?;
        let folder_of = |source: &Value| {
            let root = sources.folder_of(source.text("/repoURL"))?;
            // An outline has `.` for the placeholder `@path@`, so a folder that is not there proves nothing.
            Some(root.join(source.text("/path"))).filter(|folder| folder.is_dir() && !source.text("/path").starts_with('.'))
        };
        let found = HelmSource::of(&application, |source| Some(folder_of(source)?.join("Chart.yaml").is_file()))?;
        if let Some(chart) = folder_of(&App(&application).sources()[found.index]) {
            root::check_overrides(&chart, application.name(), given)?;
        }
        if found.is_in_doubt {
            recorder.record(Entry::Undecided(format!(
                "the values went to source {} of the Application {}, and another may be a chart too; give that one `directory` or `kustomize`, or write the values into the Application",
                found.index + 1,
                application.name()
            )));
        }
        self.helm_source = found.index;
        Ok(())
    }

    /// What Helm is given for a preview, in the order of Argo CD's own call.
    fn release(&self, scenario: &Scenario, placeholders: &Placeholders, scratch: &Path) -> Result<Release> {
        let helm = patched_helm(scenario);
        let inline = Some(root::inline_values(helm)).filter(Value::is_object).map(|values| values.to_string());
        let mut value_files = Vec::new();
        for (index, text) in self.values.iter().map(|(_, text)| placeholders.fill(text)).chain(inline).enumerate() {
            value_files.push(scratch.join(format!("values-{index}.yaml")));
            files::write(&value_files[index], text)?;
        }
        let set = preview::parameters(helm).chain(self.set.iter().map(|pair| placeholders.fill_pair(pair))).collect();
        Ok(Release { name: scenario.release.clone(), namespace: scenario.namespace.clone(), value_files, set })
    }
}

/// The Helm settings that `--root-spec` gives.
fn patched_helm(scenario: &Scenario) -> &Value {
    scenario.options.subject.root_spec.as_ref().map_or(&Value::Null, |patch| patch.at("/source/helm"))
}

/// Whether Argo CD's render would meet the same error as the preview. If not, Argo CD has the last word.
fn is_faithful(scenario: &Scenario, provider: Provider, chart: &Path, error: &str) -> bool {
    let overrides = [".argocd-source.yaml".into(), format!(".argocd-source-{}.yaml", scenario.release)];
    let patches_source =
        scenario.options.subject.root_spec.as_ref().is_some_and(|patch| patch.has("/source") || patch.has("/sources"));
    // On kind, Argo CD's published image brings its own Helm, which differs in its version and its schema check.
    let may_differ =
        || error.contains("schema") || templates::reliance(chart, error).is_some_and(|found| found.feature == HELM_VERSION);
    (provider == Provider::Local || !may_differ())
        && !patches_source
        && !overrides.iter().any(|name: &String| chart.join(name).exists())
}

/// A pattern of Argo CD's `include` that matches this name alone.
fn literal_glob(name: &str) -> String {
    name.chars().flat_map(|c| r"\*?[]{}".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

impl<'a> Stage<'a> {
    /// `None` when Helm refuses the chart, which is then in the history.
    pub async fn new(
        scenario: &'a Scenario,
        sources: Arc<Sources>,
        scratch: &Path,
        rewrite: Option<&'a Rewrite>,
        recorder: &mut Recorder,
    ) -> Result<Option<Self>> {
        let options = &scenario.options;
        let mut candidate = Version::new(&scenario.subject, options, true)?;
        let previous = scenario.previous.as_ref().map(|subject| Version::new(subject, options, false));
        let mut placeholders = Placeholders {
            argocd: scenario.argocd_namespace().into(),
            controller: scenario.controller_account(),
            ..Placeholders::stand_ins()
        };
        if let Some(prepared) = &candidate.prepared {
            let tree = prepared.tree()?;
            (placeholders.revision, placeholders.path) = sources.commit_subject(&tree, &options.subject.working_tree_as).await?;
            if candidate.subject.layout() == Layout::Chart {
                ignored::notes(&tree, &prepared.folder).into_iter().for_each(|note| recorder.record(Entry::Note(note)));
            }
        }
        candidate.find_helm_source(scenario, GivenValues::for_candidate(options), &sources, recorder)?;
        let mut clock_bound = Vec::new();
        if let Some(chart) = candidate.prepared.as_ref().filter(|_| candidate.subject.layout() == Layout::Chart) {
            let release = candidate.release(scenario, &placeholders, scratch)?;
            let provider = recorder.judge.world().header.provider;
            let shown = if matches!(candidate.subject, Subject::Folder { .. }) { chart.folder.as_path() } else { Path::new("") };
            match sources.helm.template_with_losses(&chart.folder, &release).await {
                Ok((rendered, unknown_hooks)) => {
                    let today: Vec<_> = rendered.values().flatten().cloned().collect();
                    // Not for values that the preview lacks, which may switch the clock off.
                    if is_faithful(scenario, provider, &chart.folder, "") {
                        clock_bound = super::clock::dependencies(&sources.helm, &chart.folder, &release, &today).await?;
                    }
                    candidate.preview = Some(preview::under(shown, rendered));
                    unknown_hooks.into_iter().for_each(|hook| recorder.record(Entry::DroppedByHelm(hook)));
                }
                Err(Error::Command { output, .. })
                    if is_faithful(scenario, provider, &chart.folder, &output) && preview::is_final(&chart.folder, &output) =>
                {
                    let root = Key::new(ARGO, "Application", scenario.argocd_namespace(), &scenario.release);
                    let files = release.value_files.iter().zip(candidate.values.iter().map(|(file, _)| file));
                    let words = files
                        .fold(output, |words, (copy, file)| words.replace(&*copy.to_string_lossy(), &files::for_display(file)));
                    recorder.record(Entry::Origins(
                        preview::file_in_error(shown, &words).map(|file| (root.clone(), file)).into_iter().collect(),
                    ));
                    scenario.versions.argocd.helm_note().into_iter().for_each(|note| recorder.record(Entry::Note(note)));
                    recorder.record(Entry::Target { root: root.clone(), revision: None });
                    let has_own_helm = scenario.versions.argocd.helm_note().is_none();
                    let reliance = templates::reliance(&chart.folder, &words);
                    match reliance.filter(|found| found.feature != HELM_VERSION || !has_own_helm) {
                        Some(found) if found.feature == HELM_VERSION => {
                            recorder.record(Entry::Undecided(format!("{root} {}", crate::pins::asks_for_helm(&found.place))))
                        }
                        found => {
                            found.into_iter().for_each(|found| recorder.record(render_errors::entry(&root, found)));
                            recorder.record(Entry::RenderFailed(words));
                        }
                    }
                    return Ok(None);
                }
                Err(Error::Command { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        let rendered: Vec<_> = candidate.preview.iter().flat_map(|files| files.values().flatten()).cloned().collect();
        recorder.learn_preview(scenario, &rendered);
        clock_bound.into_iter().for_each(|entry| recorder.record(entry));
        let mut previous = previous.transpose()?;
        if let Some(version) = &mut previous {
            version.find_helm_source(scenario, GivenValues::for_previous(options, &version.subject), &sources, recorder)?;
        }
        let uses_the_registry =
            candidate.values.iter().map(|(_, text)| text).chain(&candidate.set).any(|text| text.contains("@registry@"));
        Ok(Some(Self { scenario, sources, rewrite, placeholders: placeholders.into(), candidate, previous, uses_the_registry }))
    }

    pub fn placeholders(&self) -> Placeholders {
        self.placeholders.borrow().clone()
    }

    /// Serves the version, and returns the root Application that installs it.
    pub async fn publish(&self, version: &Version) -> Result<Published> {
        let mut placeholders = self.placeholders();
        if let Some(prepared) = version.prepared.as_ref().filter(|_| self.previous.is_some()) {
            let (tree, named) = (prepared.tree()?, &self.scenario.options.subject.working_tree_as);
            (placeholders.revision, placeholders.path) = self.sources.commit_subject(&tree, named).await?;
            self.move_aliases(&tree.root).await?;
            self.placeholders.replace(placeholders.clone());
        }
        let from =
            |path: &Path, objects: Vec<Object>| objects.into_iter().map(|object| (files::for_display(path), object)).collect();
        let project_files =
            self.scenario.options.argocd.project.iter().map(|path| Ok(from(path, placeholders.read_objects(path)?)));
        let mut projects = project_files.collect::<Result<Vec<Vec<_>>>>()?.concat();
        let (mut application, mut revision) = match &version.subject {
            Subject::Application(path) => {
                let (applications, own): (Vec<_>, _) = placeholders
                    .read_objects(&self.sources.mended(path))?
                    .into_iter()
                    .partition(|object| object.key().is_application());
                projects.extend(from(path, own));
                (applications.into_iter().next().map(Object::into_value).unwrap_or_default(), None)
            }
            _ => {
                let (source, revision) = self.source(version, &placeholders);
                (
                    root_application(
                        self.scenario,
                        projects
                            .iter()
                            .find(|(_, object)| object.kind() == "AppProject")
                            .map_or("default", |(_, project)| project.name()),
                        source,
                    ),
                    revision,
                )
            }
        };
        self.adjust(&mut application, version, &placeholders);
        if matches!(version.subject, Subject::Application(_)) && self.follows_the_working_tree(&application).await? {
            revision = Some(placeholders.revision.clone());
        }
        if let Some(rewrite) = self.rewrite.filter(|_| version.is_candidate) {
            let is_redirected = rewrite.redirect(&mut application);
            revision = revision.filter(|_| !is_redirected);
            rewrite.serve(&self.sources).await?;
        }
        let in_our_namespace = |mut object: Value| {
            object["metadata"]["namespace"] = self.scenario.argocd_namespace().into();
            // A file saved from a cluster carries these, and they would not apply.
            object["metadata"].as_object_mut().into_iter().for_each(|fields| {
                fields.retain(|name, _| !["resourceVersion", "uid", "managedFields"].contains(&name.as_str()))
            });
            object.as_object_mut().map(|fields| fields.shift_remove("status"));
            Object::from(object)
        };
        let projects = projects.into_iter().map(|(file, project)| (file, in_our_namespace(project.into_value()))).collect();
        Ok(Published { application: in_our_namespace(application), projects, revision })
    }

    /// In an upgrade from a Git ref, an aliased folder of the repository is served as it is in the tree at `root`.
    async fn move_aliases(&self, root: &Path) -> Result<()> {
        let Some(Subject::AtRef { path, .. }) = &self.scenario.previous else { return Ok(()) };
        let Some(top) = git::top_level(git::folder_of(path)) else { return Ok(()) };
        for alias in &self.scenario.options.subject.repo_aliases {
            let (url, folder) = parse_alias(alias)?;
            let Some(moved) = folder.canonicalize().ok().and_then(|folder| Some(root.join(folder.strip_prefix(&top).ok()?)))
            else {
                continue;
            };
            // Packages that Git ignores have no older version, and nor has a clone within the clone.
            let is_clone = folder.join(".git").exists() && !moved.join(".git").exists();
            if moved.exists() && !is_clone && (holds_charts(&moved) || !holds_charts(&folder)) {
                self.sources.move_alias(url, &moved).await?;
            }
        }
        Ok(())
    }

    /// Whether the Application's one source is a name that the subject's working tree stands for.
    async fn follows_the_working_tree(&self, application: &Value) -> Result<bool> {
        let source = application.at("/spec/source");
        let is_the_only =
            !source.has("/chart") && !application.has("/spec/sources/0") && !application.has("/spec/sourceHydrator");
        let url = source.text("/repoURL");
        match self.sources.remote(url).filter(|_| is_the_only && self.sources.subject_locations().contains(&location(url))) {
            Some(remote) => {
                let resolution = remote.answer_to(source.text("/targetRevision")).await?;
                Ok(matches!(resolution.meaning, Meaning::WorkingTree | Meaning::Assumed(_)))
            }
            None => Ok(false),
        }
    }

    fn source(&self, version: &Version, placeholders: &Placeholders) -> (Value, Option<String>) {
        let mut source =
            json!({"repoURL": crate::model::REPO_URL, "path": placeholders.path, "targetRevision": placeholders.revision});
        let mut revision = Some(placeholders.revision.clone());
        match (&version.subject, version.subject.layout()) {
            (Subject::Remote { repository, chart, version }, _) => {
                source = json!({"repoURL": repository.trim_start_matches("oci://"), "chart": chart, "targetRevision": version});
                let is_exact = version.split('.').count() >= 3
                    && !version.contains(['*', '^', '~', '<', '>', '=', ' ', '|'])
                    && !version.ends_with(".x");
                revision = is_exact.then(|| version.clone());
            }
            (Subject::Manifest(file), _) => {
                let served = version.prepared.as_ref().and_then(|prepared| prepared.file.as_ref()).unwrap_or(file);
                source["directory"] = json!({"include": literal_glob(&files::name(served))});
            }
            (_, Layout::Manifests) => source["directory"] = json!({"recurse": true}),
            _ => {}
        }
        if version.subject.layout() == Layout::Chart {
            source["helm"] = json!({"releaseName": self.scenario.release});
        }
        (source, revision)
    }

    /// Adds the values, and the changes to the root that the options ask for.
    fn adjust(&self, application: &mut Value, version: &Version, placeholders: &Placeholders) {
        let options = &self.scenario.options;
        let append = |list: &mut Value, items: Vec<Value>| *list = list.list("").iter().cloned().chain(items).collect();
        let files: Vec<Value> =
            version.values.iter().map(|(_, text)| self.sources.serve_values(placeholders.fill(text)).into()).collect();
        // Argo CD would expand `$NAME` in a parameter.
        let parameter =
            |(name, value): (&str, &str)| json!({"name": name, "value": placeholders.fill_pair(value).replace('$', "$$")});
        let parameters: Vec<_> = version.set.iter().filter_map(|pair| pair.split_once('=')).map(parameter).collect();
        let spec = &mut application["spec"];
        // First, because a list in a merge patch would replace the one that the other options add to.
        options.subject.root_spec.iter().for_each(|patch| json_patch::merge(spec, patch));
        let source = if spec.has("/sources/0") { &mut spec["sources"][version.helm_source] } else { &mut spec["source"] };
        // Argo CD would let a parameter with `forceString` outrank a later one of its name.
        if let Some(own) = source.pointer_mut("/helm/parameters").and_then(Value::as_array_mut) {
            let key = |parameter: &Value| KeyPath::parse(parameter.text("/name"));
            own.retain(|own| parameters.iter().all(|given| key(given) != key(own)));
        }
        for (name, items) in
            [("valueFiles", files), ("parameters", parameters)].into_iter().filter(|(_, items)| !items.is_empty())
        {
            append(&mut source["helm"][name], items);
        }
        for option in &options.subject.sync_options {
            let name = |option: &str| option.split('=').next().map(str::to_owned);
            let others = spec.texts("/syncPolicy/syncOptions").filter(|other| name(other) != name(option));
            spec["syncPolicy"]["syncOptions"] = others.chain([option.as_str()]).collect::<Vec<_>>().into();
        }
        if let Some(namespace) = &options.subject.namespace {
            spec["destination"]["namespace"] = namespace.as_str().into();
        }
    }
}
