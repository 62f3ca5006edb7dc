//! The harness's own use of Helm: previews, packages and prerequisites. Argo CD runs its own.

use std::{collections::BTreeMap, path::Path, path::PathBuf};

use tokio::process::Command;

use super::upstream::Repositories;
use crate::command::{Run, command};
use crate::error::{Error, Result};
use crate::model::{Object, Stub};
use crate::outward::{Environment, advised};
use crate::{files, wait, yaml};
use crate::{scenario::Scenario, toolchain::Toolchain};

/// What Helm says of a chart whose dependencies have not been fetched.
pub const LACKS_DEPENDENCIES: &str = "missing in charts/";

#[derive(Clone)]
pub struct Helm {
    pub program: PathBuf,
    pub kubernetes: String,
    /// What the cluster will serve beyond Kubernetes itself, as `.Capabilities` shows it.
    pub api_versions: Vec<String>,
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
    pub async fn for_scenario(toolchain: &Toolchain, scenario: &Scenario) -> Result<Self> {
        let names = |stub: &'static Stub| {
            let versions = stub.versions().into_iter().map(|version| format!("{}/{version}", stub.group()));
            versions.flat_map(|version| [format!("{version}/{}", stub.kind), version])
        };
        Ok(Self {
            program: toolchain.program("helm", scenario.versions).await?,
            kubernetes: scenario.kubernetes_version().into(),
            api_versions: Stub::all(&scenario.mode.stand_ins).filter(|_| scenario.mode.openshift_stubs).flat_map(names).collect(),
        })
    }

    pub fn command(&self) -> Command {
        let mut helm = command(&self.program);
        helm.env("KUBECONFIG", "/dev/null");
        helm
    }

    /// `helm install --wait`, which does the same under Helm 3 and 4, and can have `awk` for its post-renderer.
    /// It may use the folder `scratch` while it runs.
    pub async fn installation(&self, scratch: &Path) -> Result<Command> {
        let mut helm = self.command();
        // Helm would leave a copy of each cluster's kinds in the user's ~/.kube, and take it for the next one on that port.
        helm.env("KUBECACHEDIR", scratch.join("cache"));
        if self.command().args(["version", "--short"]).text().await?.starts_with("v3.") {
            helm.args(["install", "--wait"]);
            return Ok(helm);
        }
        // Helm 4 takes only a plugin for that.
        let plugin = serde_json::json!({
            "apiVersion": "v1", "type": "postrenderer/v1", "name": "awk", "version": "1.0.0",
            "runtime": "subprocess", "runtimeConfig": {"platformCommand": [{"command": "awk"}]},
        });
        files::write(&scratch.join("awk/plugin.yaml"), plugin.to_string())?;
        // By default it also waits for custom resources, whose operators may not run here.
        helm.env("HELM_PLUGINS", scratch).args(["install", "--wait=legacy", "--server-side=false"]);
        Ok(helm)
    }

    pub async fn template(&self, chart: &Path, release: &Release) -> Result<Rendered> {
        Ok(self.template_with_losses(chart, release).await?.0)
    }

    /// Also the hook annotations that Helm does not know. It drops their manifests, and only warns.
    pub async fn template_with_losses(&self, chart: &Path, release: &Release) -> Result<(Rendered, Vec<String>)> {
        let mut helm = self.command();
        helm.args(["template", "--include-crds", "--name-template", &release.name, "--namespace", &release.namespace]);
        helm.args(["--kube-version", &self.kubernetes]).arg(chart);
        helm.args(self.api_versions.iter().map(|version| format!("--api-versions={version}")));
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
        let marks = ["skipping unknown hook: ", "\"skipping unknown hooks\" hookTypes="];
        let hook_in = |line: &str| Some(marks.iter().find_map(|mark| line.split_once(mark))?.1.trim_matches('"').to_owned());
        let unknown = warnings.lines().filter_map(hook_in);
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
        match Repositories::read(&Environment::of_user()).name_of(repository) {
            _ if url::Url::parse(repository).is_ok_and(|url| url.scheme() == "oci") => helm.arg(format!("{repository}/{chart}")),
            Some(name) => {
                self.command().args(["repo", "update", name]).text().await.map_err(advised)?;
                helm.arg(format!("{name}/{chart}"))
            }
            None => helm.args(["--repo", repository, "--", chart]),
        };
        // Helm would wait for ever on a credential helper.
        wait::within(&format!("`helm pull` of {chart}"), helm.text()).await.map_err(advised)?;
        files::list(folder)?.pop().ok_or_else(|| Error::action(format!("download {chart}"), "Helm wrote no file"))
    }
}
