//! What the options do to the root Application. A setting that another would cancel is refused.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::subject::misshapen_field;
use super::{Layout, Options, Subject};
use crate::error::{Error, Result, all_or_errors};
use crate::model::{ARGO, App, Json, Object};
use crate::workspace::values::{KeyPath, read_values, split_set};
use crate::workspace::{Placeholders, archive};
use crate::{files, yaml};

/// The API server drops any other field without a word.
const SPEC_FIELDS: [&str; 8] =
    ["source", "sources", "destination", "project", "syncPolicy", "ignoreDifferences", "info", "revisionHistoryLimit"];
/// The fields of a source that say what is installed.
const ORIGIN_FIELDS: [&str; 3] = ["repoURL", "path", "chart"];

/// The values that the user gave for one version.
#[derive(Clone, Copy, Default)]
pub struct GivenValues<'a> {
    pub files: &'a [PathBuf],
    pub set: &'a [String],
}

impl<'a> GivenValues<'a> {
    pub fn for_candidate(options: &'a Options) -> Self {
        Self { files: &options.subject.values, set: &options.subject.set }
    }

    pub fn for_previous(options: &'a Options, previous: &Subject) -> Self {
        match options.subject.upgrade_from_values.as_slice() {
            [] if previous.takes_values() => Self::for_candidate(options),
            files => Self { files, set: &[] },
        }
    }

    pub fn is_empty(self) -> bool {
        self.files.is_empty() && self.set.is_empty()
    }
}

/// The source that values go to.
pub struct HelmSource {
    pub index: usize,
    /// Whether another source may be a chart as well.
    pub is_in_doubt: bool,
}

impl HelmSource {
    /// `holds_chart` is asked about a source whose type Argo CD would detect from its files, and may not know.
    pub fn of(application: &Object, holds_chart: impl Fn(&Value) -> Option<bool>) -> Result<Self> {
        let is_chart = |source: &Value| match source {
            _ if !source.text("/chart").is_empty() => Some(true),
            _ if !source.has("/path") || ["/kustomize", "/directory", "/plugin"].iter().any(|kind| source.has(kind)) => {
                Some(false)
            }
            _ if source.has("/helm") => Some(true),
            _ => holds_chart(source),
        };
        let answers: Vec<_> = App(application).sources().iter().map(is_chart).collect();
        let those = |answer| (0..answers.len()).filter(|index| answers[*index] == answer).collect::<Vec<_>>();
        let name = application.name();
        match (&those(Some(true))[..], &those(None)[..]) {
            ([index], unknown) => Ok(Self { index: *index, is_in_doubt: !unknown.is_empty() }),
            ([], [index]) => Ok(Self { index: *index, is_in_doubt: false }),
            ([], []) => Err(Error::input(format!("the Application {name} has no Helm source, so it takes no values"))),
            _ => Err(Error::input(format!(
                "the Application {name} has several sources that could take the values; write them into the one that is meant"
            ))),
        }
    }
}

/// The root as far as it is known before a run, with `--root-spec` applied.
pub fn outline(subject: &Subject, options: &Options) -> Result<Object> {
    let placeholders = Placeholders::stand_ins();
    let placeholders = Placeholders { argocd: options.argocd.namespace().into(), ..placeholders };
    let written = match subject {
        Subject::Application(path) => placeholders.read_objects(path)?.into_iter().find(|object| object.key().is_application()),
        _ => None,
    };
    let plain = written.unwrap_or_else(|| json!({"spec": {"source": {"path": "."}}}).into());
    let Some(patch) = &options.subject.root_spec else { return Ok(plain) };
    let mut patched = plain.clone().into_value();
    json_patch::merge(&mut patched["spec"], patch);
    let patched = Object::from(patched);
    match patch_mistake(subject, patch, &plain, &patched) {
        Some(mistake) => Err(Error::input(format!("--root-spec {mistake}"))),
        None => Ok(patched),
    }
}

fn patch_mistake(subject: &Subject, patch: &Value, plain: &Object, patched: &Object) -> Option<String> {
    if !patch.is_object() || patch.entries("").any(|(field, _)| !SPEC_FIELDS.contains(&field.as_str())) {
        return Some(format!("must be keys with values, and the keys among {}", SPEC_FIELDS.join(", ")));
    }
    if let Some(field) = misshapen_field(patched) {
        return Some(format!("must leave {field} as keys with values"));
    }
    let origins = |application| {
        App(application).sources().iter().map(|source| ORIGIN_FIELDS.map(|field| &source[field])).collect::<Vec<_>>()
    };
    let own_tool = match subject.layout() {
        Layout::Chart => "helm",
        Layout::Kustomize => "kustomize",
        Layout::Manifests => "directory",
    };
    // We wrote the source of any other subject, and only its tool's settings are open to change.
    let moves_our_source = !matches!(subject, Subject::Application(_))
        && (patch.entries("/source").any(|(field, _)| ![own_tool, "plugin", "name"].contains(&field.as_str()))
            || matches!(subject, Subject::Manifest(_)) && patch.entries("/source").any(|(field, _)| field == "directory"));
    if moves_our_source || origins(plain) != origins(patched) {
        return Some("points the root at something other than the subject; name that as the SUBJECT".into());
    }
    (patch.has("/source") && patched.has("/spec/sources/0"))
        .then(|| "sets `source`, which Argo CD ignores in an Application with `sources`; patch those".into())
}

/// Refuses the options that would not reach the root of this version.
pub fn check(subject: &Subject, options: &Options, values: GivenValues) -> Result<()> {
    let root = outline(subject, options)?;
    let patch = options.subject.root_spec.as_ref().unwrap_or(&Value::Null);
    let mut checks = vec![check_values(subject, options, &root, values), check_project(options, &root)];
    for (flag, given, pointer) in [
        ("--namespace", &options.subject.namespace, "/destination/namespace"),
        ("--release-name", &options.subject.release_name, "/source/helm/releaseName"),
    ] {
        if given.as_ref().is_some_and(|given| patch.has(pointer) && patch.at(pointer) != given) {
            checks.push(Err(Error::input(format!("{flag} and --root-spec disagree; keep one of them"))));
        }
    }
    all_or_errors(checks).map(drop)
}

fn check_project(options: &Options, root: &Object) -> Result<()> {
    let Some(path) = &options.argocd.project else { return Ok(()) };
    let (objects, wanted) = (Placeholders::stand_ins().read_objects(path)?, root.text("/spec/project"));
    let is_the_roots = |object: &Object| object.key().is(ARGO, "AppProject") && ["", object.name()].contains(&wanted);
    match files::for_display(path) {
        _ if objects.iter().any(is_the_roots) => Ok(()),
        file if wanted.is_empty() => Err(Error::input(format!("--project {file} holds no AppProject"))),
        file => Err(Error::input(format!(
            "--project {file} lacks the root's AppProject, {wanted}; give any other project with --prerequisite"
        ))),
    }
}

fn check_values(subject: &Subject, options: &Options, root: &Object, values: GivenValues) -> Result<()> {
    if values.is_empty() {
        return Ok(());
    }
    if !subject.takes_values() {
        return Err(Error::input(format!("{} is not a Helm chart, so it takes no values", subject.name()?)));
    }
    let helm = &App(root).sources()[HelmSource::of(root, |_| None)?.index]["helm"];
    let is_patched = options.subject.root_spec.as_ref().is_some_and(|patch| patch.has("/source/helm") || patch.has("/sources"));
    check_precedence(if is_patched { "the root, with --root-spec," } else { "the Application" }, helm, values)?;
    let release = options.subject.release_name.clone().map_or_else(|| subject.name(), Ok)?;
    match subject {
        Subject::Folder { path, .. } => check_overrides(path, &release, values),
        Subject::Package(path) => check_overrides(&archive::unpack_chart(path)?.folder, &release, values),
        _ => Ok(()),
    }
}

/// Argo CD merges these files of a chart over the source, and a list in them replaces the one that carries the values.
pub fn check_overrides(chart: &Path, application: &str, values: GivenValues) -> Result<()> {
    let names = [".argocd-source.yaml".into(), format!(".argocd-source-{application}.yaml")];
    names.iter().filter(|name: &&String| chart.join(name).is_file()).try_for_each(|name| {
        let source: Value = yaml::parse_as_helm(name, &files::read_input(&chart.join(name))?)?;
        for (list, flag, is_given) in
            [("valueFiles", "-f", !values.files.is_empty()), ("parameters", "--set", !values.set.is_empty())]
        {
            if is_given && source["helm"].get(list).is_some() {
                return Err(Error::input(format!("helm.{list} in {name} would replace the values of {flag}; write them there")));
            }
        }
        check_precedence(name, &source["helm"], values)
    })
}

/// The values written into a source. Argo CD reads `values` only if there is no `valuesObject`.
pub fn inline_values(helm: &Value) -> Value {
    match &helm["valuesObject"] {
        // Text that is not YAML is for Argo CD to report.
        Value::Null => yaml::parse_as_helm("values", helm.text("/values")).unwrap_or_default(),
        object => object.clone(),
    }
}

/// Values files rank lowest, then inline values, then parameters, among which Argo CD keeps no order.
fn check_precedence(holder: &str, helm: &Value, values: GivenValues) -> Result<()> {
    let names = |list| helm.list(list).iter().map(|parameter| KeyPath::parse(parameter.text("/name"))).collect::<Vec<_>>();
    let (inline, parameters, from_files) = (inline_values(helm), names("/parameters"), names("/fileParameters"));
    let inline = KeyPath::leaves(&inline);
    let outranked = |key: &KeyPath, origin: &str, way_out: &str| {
        Err(Error::input(format!("{holder} sets the Helm value {key}, which would outrank the one from {origin}; {way_out}")))
    };
    let set: Vec<_> = values
        .set
        .iter()
        .flat_map(|pairs| split_set(pairs))
        .filter_map(|pair| Some(KeyPath::parse(pair.split_once('=')?.0)))
        .collect();
    let mut checks = Vec::new();
    for key in &set {
        // A parameter of the very same name gives way to the flag.
        let rivals = parameters.iter().filter(|other| *other != key).chain(&from_files);
        checks.extend(rivals.filter(|other| other.overlaps(key)).map(|other| outranked(other, "--set", "change it there")));
    }
    for file in values.files {
        for text in read_values(file)? {
            let document: Value = yaml::parse_as_helm("values", &text).unwrap_or_default();
            // What --set gives was going to outrank the file anyway.
            for (key, value) in KeyPath::leaves(&document).into_iter().filter(|(key, _)| !set.contains(key)) {
                let differing = inline.iter().filter(|(other, theirs)| (other, *theirs) != (&key, value)).map(|(other, _)| other);
                let rivals = differing.chain(&parameters).chain(&from_files).filter(|other| other.overlaps(&key));
                checks.extend(rivals.map(|other| outranked(other, &files::for_display(file), "change it there, or use --set")));
            }
        }
    }
    all_or_errors::<()>(checks).map(drop)
}
