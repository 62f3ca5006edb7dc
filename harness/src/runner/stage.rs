//! Turns a subject into served sources and a root Application.

use std::path::{Path, PathBuf};
use std::{cell::RefCell, sync::Arc};

use serde_json::{Value, json};

use super::{Recorder, advice::Rewrite, preview};
use crate::argocd::root_application;
use crate::error::{Error, Result};
use crate::files;
use crate::history::Entry;
use crate::model::{ARGO, App, Json, Key, Object};
use crate::scenario::{Layout, Scenario, Subject};
use crate::sources::{Placeholders, Prepared, Sources, helm::Release, helm::Rendered, helm::read_values, helm::split_set};

/// The candidate, or the version being upgraded from.
pub struct Version {
    subject: Subject,
    prepared: Option<Prepared>,
    /// Each document of the values files, placeholders unfilled, with the file that it is from.
    values: Vec<(PathBuf, String)>,
    set: Vec<String>,
    is_candidate: bool,
    pub preview: Option<Rendered>,
}

pub struct Published {
    pub application: Object,
    pub projects: Vec<Object>,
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
    fn new(subject: &Subject, values: &[PathBuf], set: &[String], is_candidate: bool) -> Result<Self> {
        let documents = |path: &PathBuf| Ok(read_values(path)?.into_iter().map(|text| (path.clone(), text)).collect());
        Ok(Self {
            prepared: Prepared::local(subject)?,
            subject: subject.clone(),
            values: values.iter().map(documents).collect::<Result<Vec<Vec<_>>>>()?.concat(),
            set: set.iter().flat_map(|pairs| split_set(pairs)).collect(),
            preview: None,
            is_candidate,
        })
    }

    fn layout(&self) -> Layout {
        match self.subject {
            Subject::Folder { layout, .. } | Subject::AtRef { layout, .. } => layout,
            Subject::Package(_) | Subject::Remote { .. } => Layout::Chart,
            Subject::Manifest(_) | Subject::Application(_) => Layout::Manifests,
        }
    }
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
        let mut candidate = Version::new(&scenario.subject, &options.values, &options.set, true)?;
        let previous = scenario.previous.as_ref().map(|subject| match options.upgrade_from_values.as_slice() {
            [] => Version::new(subject, &options.values, &options.set, false),
            own => Version::new(subject, own, &[], false),
        });
        let mut placeholders = Placeholders {
            argocd: scenario.argocd_namespace().into(),
            controller: scenario.controller_account(),
            ..Placeholders::stand_ins()
        };
        if let Some(prepared) = &candidate.prepared {
            (placeholders.revision, placeholders.path) = sources.commit_subject(&prepared.folder).await?;
        }
        if let Some(chart) = candidate.prepared.as_ref().filter(|_| candidate.layout() == Layout::Chart) {
            let mut release =
                Release { name: scenario.release.clone(), namespace: scenario.namespace.clone(), ..Release::default() };
            release.set = candidate.set.iter().map(|pair| placeholders.fill(pair)).collect();
            for (index, (_, text)) in candidate.values.iter().enumerate() {
                release.value_files.push(scratch.join(format!("values-{index}.yaml")));
                files::write(&release.value_files[index], placeholders.fill(text))?;
            }
            let shown = if matches!(candidate.subject, Subject::Folder { .. }) { chart.folder.as_path() } else { Path::new("") };
            match sources.helm.template(&chart.folder, &release).await {
                Ok(rendered) => candidate.preview = Some(preview::under(shown, rendered)),
                Err(Error::Command { output, .. }) if preview::is_final(&chart.folder, &output) => {
                    let root = Key::new(ARGO, "Application", scenario.argocd_namespace(), &scenario.release);
                    let files = release.value_files.iter().zip(candidate.values.iter().map(|(file, _)| file));
                    let words = files
                        .fold(output, |words, (copy, file)| words.replace(&*copy.to_string_lossy(), &files::for_display(file)));
                    recorder.record(Entry::Origins(
                        preview::file_in_error(shown, &words).map(|file| (root.clone(), file)).into_iter().collect(),
                    ));
                    recorder.record(Entry::Target { root, revision: None });
                    recorder.record(Entry::RenderFailed(words));
                    return Ok(None);
                }
                Err(_) => {}
            }
        }
        recorder.redactor.learn(candidate.preview.iter().flat_map(|files| files.values().flatten()));
        let uses_the_registry =
            candidate.values.iter().map(|(_, text)| text).chain(&candidate.set).any(|text| text.contains("@registry@"));
        Ok(Some(Self {
            scenario,
            sources,
            rewrite,
            placeholders: placeholders.into(),
            candidate,
            previous: previous.transpose()?,
            uses_the_registry,
        }))
    }

    pub fn placeholders(&self) -> Placeholders {
        self.placeholders.borrow().clone()
    }

    /// Serves the version, and returns the root Application that installs it.
    pub async fn publish(&self, version: &Version) -> Result<Published> {
        let mut placeholders = self.placeholders();
        if let Some(prepared) = version.prepared.as_ref().filter(|_| self.previous.is_some()) {
            (placeholders.revision, placeholders.path) = self.sources.commit_subject(&prepared.folder).await?;
            self.placeholders.replace(placeholders.clone());
        }
        let project_files = self.scenario.options.project.iter().map(|path| placeholders.read_objects(path));
        let mut projects = project_files.collect::<Result<Vec<_>>>()?.concat();
        let (mut application, mut revision) = match &version.subject {
            Subject::Application(path) => {
                let (applications, own): (Vec<_>, _) =
                    placeholders.read_objects(path)?.into_iter().partition(|object| object.key().is_application());
                projects.extend(own);
                (applications.into_iter().next().map(Object::into_value).unwrap_or_default(), None)
            }
            _ => {
                let (source, revision) = self.source(version, &placeholders);
                (root_application(self.scenario, projects.first().map_or("default", Object::name), source), revision)
            }
        };
        self.adjust(&mut application, version, &placeholders);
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
        let projects = projects.into_iter().map(|project| in_our_namespace(project.into_value())).collect();
        Ok(Published { application: in_our_namespace(application), projects, revision })
    }

    fn source(&self, version: &Version, placeholders: &Placeholders) -> (Value, Option<String>) {
        let mut source =
            json!({"repoURL": crate::model::REPO_URL, "path": placeholders.path, "targetRevision": placeholders.revision});
        let mut revision = Some(placeholders.revision.clone());
        match (&version.subject, version.layout()) {
            (Subject::Remote { repository, chart, version }, _) => {
                source = json!({"repoURL": repository.trim_start_matches("oci://"), "chart": chart, "targetRevision": version});
                let is_exact = version.split('.').count() >= 3
                    && !version.contains(['*', '^', '~', '<', '>', '=', ' ', '|'])
                    && !version.ends_with(".x");
                revision = is_exact.then(|| version.clone());
            }
            (Subject::Manifest(file), _) => source["directory"] = json!({"include": globset::escape(&files::name(file))}),
            (_, Layout::Manifests) => source["directory"] = json!({"recurse": true}),
            _ => {}
        }
        if version.layout() == Layout::Chart {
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
        let parameter = |(name, value): (&str, &str)| json!({"name": name, "value": placeholders.fill(value).replace('$', "$$")});
        let parameters: Vec<_> = version.set.iter().filter_map(|pair| pair.split_once('=')).map(parameter).collect();
        let first_rendering =
            App(&application.clone().into()).sources().iter().position(|source| source.has("/chart") || source.has("/path"));
        let spec = &mut application["spec"];
        let source = match first_rendering.filter(|_| spec.has("/sources/0")) {
            Some(index) => &mut spec["sources"][index],
            None => &mut spec["source"],
        };
        for (name, items) in
            [("valueFiles", files), ("parameters", parameters)].into_iter().filter(|(_, items)| !items.is_empty())
        {
            append(&mut source["helm"][name], items);
        }
        for option in &options.sync_options {
            let name = |option: &str| option.split('=').next().map(str::to_owned);
            let others = spec.texts("/syncPolicy/syncOptions").filter(|other| name(other) != name(option));
            spec["syncPolicy"]["syncOptions"] = others.chain([option.as_str()]).collect::<Vec<_>>().into();
        }
        if let Some(namespace) = &options.namespace {
            spec["destination"]["namespace"] = namespace.as_str().into();
        }
        options.root_spec.iter().for_each(|patch| json_patch::merge(spec, patch));
    }
}
