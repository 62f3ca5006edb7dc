//! Renders outside Argo CD. Never evidence: it gives Helm's errors early, names the file behind
//! each object, and lists images.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::cluster::{Api, ClusterSpec};
use crate::command::{Run, command};
use crate::error::{Attempt, Error, Result};
use crate::model::{App, Json, Key, Object};
use crate::sources::Sources;
use crate::sources::helm::LACKS_DEPENDENCIES;
use crate::sources::helm::{Helm, Release, Rendered};
use crate::survey::asks_for_apis;
use crate::workspace::{self, Placeholders, read_chart};
use crate::{files, yaml};

/// A schema that is fetched or that no Helm here can check, and a crash. The judge tells whose fault each is.
const UNCLEAR: [&str; 5] = ["failing loading \"http", "Could not read schema", "Get \"http", "syncproof has no Helm", " +0x"];

pub fn under(folder: &Path, rendered: Rendered) -> Rendered {
    rendered.into_iter().map(|(file, objects)| (files::for_display(&folder.join(file)), objects)).collect()
}

/// Whether Argo CD would fail too. It fetches dependencies, and tells Helm the cluster's APIs.
pub fn is_final(chart: &Path, error: &str) -> bool {
    let depends_on_values = ["execution error", "executing", "YAML parse error"].iter().any(|mark| error.contains(mark));
    // The folder may hold a large file that is not served, such as an earlier run's history.
    let may_be_unserved = error.contains("maximum file size");
    let is_unclear = UNCLEAR.iter().any(|mark| error.contains(mark));
    !(error.contains(LACKS_DEPENDENCIES) || is_unclear || may_be_unserved || depends_on_values && asks_for_apis(chart))
}

pub fn file_in_error(chart: &Path, error: &str) -> Option<String> {
    let file = regex::Regex::new(r"/(templates/[^\s:)]+)").ok()?.captures(error)?;
    Some(files::for_display(&chart.join(&file[1])))
}

/// A source's parameters as `--set` pairs.
pub fn parameters(helm: &Value) -> impl Iterator<Item = String> {
    helm.list("/parameters").iter().map(|pair| format!("{}={}", pair.text("/name"), pair.text("/value").replace(',', "\\,")))
}

pub async fn kustomize(program: &Path, folder: &Path) -> Result<Vec<Object>> {
    let output = command(program).arg("build").arg(folder).text().await?;
    Ok(yaml::parse_manifests(&files::for_display(folder), &output)?.into_iter().map(Object::from).collect())
}

/// Like [`Helm::template`], on a copy with its dependencies if they are not vendored. Offline, remote ones are left out.
pub async fn chart(helm: &Helm, folder: &Path, release: &Release, online: bool) -> Result<Rendered> {
    match helm.template(folder, release).await {
        Err(Error::Command { output, .. }) if output.contains(LACKS_DEPENDENCIES) => {
            let copy = tempfile::tempdir().attempt("make a temporary folder")?;
            let chart = workspace::copy_chart(folder, copy.path())?;
            let is_local =
                |repository: &Option<String>| repository.as_ref().is_none_or(|url| url.is_empty() || url.starts_with("file://"));
            if online || read_chart(&chart)?.dependencies.iter().flatten().all(|dependency| is_local(&dependency.repository)) {
                helm.command()
                    .args(["dependency", "update"])
                    .args((!online).then_some("--skip-refresh"))
                    .arg(&chart)
                    .text()
                    .await
                    .map_err(crate::outward::advised)?;
            } else {
                let mut description: Value = yaml::parse_as_helm("Chart.yaml", &files::read_input(&chart.join("Chart.yaml"))?)?;
                description["dependencies"] = Value::Array(Vec::new());
                files::write(&chart.join("Chart.yaml"), yaml::to_string(&description))?;
            }
            helm.template(&chart, release).await
        }
        outcome => outcome,
    }
}

/// Programs and places that rendering an Application's source needs.
struct Renderer<'a> {
    helm: &'a Helm,
    kustomize: PathBuf,
    /// The local folder of a repository, if there is one.
    folder_of: &'a dyn Fn(&str) -> Option<PathBuf>,
}

impl Renderer<'_> {
    /// Renders one source of `app`, whose chart or manifests are in `folder`.
    async fn source(&self, app: App<'_>, source: &Value, folder: &Path) -> Result<Rendered> {
        if !folder.join("Chart.yaml").is_file() {
            return plain(&self.kustomize, folder).await;
        }
        let scratch = tempfile::tempdir().attempt("make a temporary folder")?;
        let locate = |file: &str| match file.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            Some((name, rest)) => {
                Some((self.folder_of)(app.sources().iter().find(|other| other["ref"] == name)?.text("/repoURL"))?.join(rest))
            }
            None if file.starts_with('/') => Some((self.folder_of)(source.text("/repoURL"))?.join(file.trim_start_matches('/'))),
            None => Some(folder.join(file)),
        };
        let mut value_files: Vec<_> = source.texts("/helm/valueFiles").filter_map(locate).filter(|file| file.is_file()).collect();
        let inline = Some(source.at("/helm/valuesObject"))
            .filter(|values| !values.is_null())
            .map_or(source.text("/helm/values").into(), Value::to_string);
        value_files.push(scratch.path().join("inline.yaml"));
        files::write(&scratch.path().join("inline.yaml"), inline)?;
        let set = parameters(source.at("/helm"));
        let name = source["helm"]["releaseName"].as_str().unwrap_or(app.0.name()).into();
        let release = Release { name, namespace: app.destination_namespace().into(), value_files, set: set.collect() };
        Ok(under(folder, chart(self.helm, folder, &release, false).await?))
    }
}

/// A Kustomize folder, a folder of manifests, or one file of them.
pub async fn plain(kustomize_program: &Path, path: &Path) -> Result<Rendered> {
    let names = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
    if let Some(file) = names.map(|name| path.join(name)).iter().find(|file| file.is_file()) {
        return Ok([(files::for_display(file), kustomize(kustomize_program, path).await?)].into());
    }
    let read = |file: PathBuf| Ok((files::for_display(&file), Placeholders::stand_ins().read_objects(&file)?));
    workspace::manifest_files(path)?.into_iter().map(read).collect()
}

/// Where a source's files are, if it is served from this machine.
pub fn folder_of(sources: &Sources, app: App, source: &Value) -> Option<PathBuf> {
    let url = source.text("/repoURL");
    let folder = sources.folder_of(url).filter(|_| source.has("/path")).map(|root| root.join(source.text("/path")));
    // An Application that has never rendered has resolved no revision.
    let versions = [app.revisions(), vec![source.text("/targetRevision")]].concat();
    Some(folder.or_else(|| sources.chart_folder(url, source.text("/chart"), &versions))?.components().collect())
}

/// The files behind an Application whose sources are served from this machine.
pub async fn of_live_application(spec: &ClusterSpec<'_>, api: &Api, key: &Key) -> Result<Rendered> {
    // From the cluster, because the history hides Helm values.
    let app = api.get(key).await?;
    let kustomize = spec.toolchain.program("kustomize", spec.scenario.versions).await?;
    let renderer = Renderer { helm: &spec.sources.helm, kustomize, folder_of: &|url| spec.sources.folder_of(url) };
    let mut rendered = Rendered::new();
    for source in App(&app).sources() {
        if let Some(folder) = folder_of(spec.sources, App(&app), source) {
            rendered.extend(renderer.source(App(&app), source, &folder).await?);
        }
    }
    Ok(rendered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_final_only_if_argo_cd_would_meet_it_too() {
        let chart = tempfile::tempdir().unwrap();
        let unclear = [
            r#"failing loading "https://a.example/s.json": HTTP request failed"#,
            r#"Get "https://a.example/s.json": EOF"#,
            "Could not read schema from HTTP, response status is 502 Bad Gateway",
            "Error: syncproof has no Helm that can check this values.schema.json",
            "main.main()\n\thelm.sh/helm/v3/cmd/helm/helm.go:80 +0x1c5",
        ];
        assert_eq!(unclear.map(|error| is_final(chart.path(), error)), [false; 5]);
        let errors = ["Error: execution error at (a): b", "Error: YAML parse error on a", "Error: parse error at (a): b"];
        assert_eq!(errors.map(|error| is_final(chart.path(), error)), [true; 3]);
        files::write(&chart.path().join("a.yaml"), "{{ .Capabilities.APIVersions }}").unwrap();
        assert_eq!(errors.map(|error| is_final(chart.path(), error)), [false, false, true]);
    }
}
