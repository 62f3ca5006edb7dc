//! The harness's own use of Helm: previews, packages and prerequisites. Argo CD runs its own.

use std::{collections::BTreeMap, path::Path, path::PathBuf};

use tokio::process::Command;

use crate::command::{Run, command};
use crate::error::{Error, Result};
use crate::model::Object;
use crate::{files, yaml};

#[derive(Clone)]
pub struct Helm {
    pub program: PathBuf,
    pub kubernetes: String,
}

#[derive(Clone, Default)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub value_files: Vec<PathBuf>,
    pub set: Vec<String>,
}

/// Rendered objects by the file that they came from, relative to the chart.
pub type Rendered = BTreeMap<String, Vec<Object>>;

impl Helm {
    pub fn command(&self) -> Command {
        let mut helm = command(&self.program);
        helm.env("KUBECONFIG", "/dev/null");
        helm
    }

    pub async fn template(&self, chart: &Path, release: &Release) -> Result<Rendered> {
        Ok(self.template_with_losses(chart, release).await?.0)
    }

    /// Also the hook annotations that Helm does not know. It drops their manifests, and only warns.
    pub async fn template_with_losses(&self, chart: &Path, release: &Release) -> Result<(Rendered, Vec<String>)> {
        let mut helm = self.command();
        helm.args(["template", "--include-crds", "--name-template", &release.name, "--namespace", &release.namespace]);
        helm.args(["--kube-version", &self.kubernetes]).arg(chart);
        for file in &release.value_files {
            // The flag takes a line of CSV, so a path with a comma needs quotes.
            helm.arg("--values").arg(format!("\"{}\"", file.to_string_lossy().replace('"', "\"\"")));
        }
        let (output, warnings) = match helm.args(release.set.iter().map(|pair| format!("--set={pair}"))).text_and_warnings().await
        {
            // Helm gives a reason for every chart that it refuses.
            Err(Error::Command { output, .. })
                if ["exit status", "syncproof cannot run"].iter().any(|mark| output.starts_with(mark)) =>
            {
                return Err(Error::action("render the chart", output));
            }
            outcome => outcome?,
        };
        let unknown =
            warnings.lines().filter_map(|line| Some(line.split_once("skipping unknown hook: ")?.1.trim_matches('"').into()));
        let mut rendered = Rendered::new();
        for part in format!("\n{output}").split("\n---\n# Source: ").skip(1) {
            let (source, text) = part.split_once('\n').unwrap_or((part, ""));
            let file = source.split_once('/').map_or(source, |(_, file)| file);
            // What this parser and Helm's disagree on is Argo CD's to judge; a preview just goes without.
            let objects = yaml::parse_manifests(file, text).unwrap_or_default();
            rendered.entry(file.into()).or_default().extend(objects.into_iter().map(Object::from));
        }
        Ok((rendered, unknown.collect()))
    }

    /// Downloads a chart, with the user's own Helm credentials, into an empty `folder`.
    pub async fn pull(&self, repository: &str, chart: &str, version: &str, folder: &Path) -> Result<PathBuf> {
        use crate::error::AtPath;
        std::fs::create_dir_all(folder).at(folder)?;
        let mut helm = self.command();
        helm.arg("pull").arg(format!("--version={version}")).arg("--destination").arg(folder);
        match super::credentials::repository_name(repository) {
            _ if url::Url::parse(repository).is_ok_and(|url| url.scheme() == "oci") => helm.arg(format!("{repository}/{chart}")),
            Some(name) => {
                self.command().args(["repo", "update", &name]).text().await?;
                helm.arg(format!("{name}/{chart}"))
            }
            None => helm.args(["--repo", repository, "--", chart]),
        };
        helm.text().await?;
        files::list(folder)?.pop().ok_or_else(|| Error::action(format!("download {chart}"), "Helm wrote no file"))
    }
}
