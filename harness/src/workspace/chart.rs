//! A chart's description, and the way to name a chart in a repository.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use url::Url;

use crate::error::{Error, Result};
use crate::model::CHARTS_URL;
use crate::{files, yaml};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ChartFile {
    #[serde(deserialize_with = "yaml::null_as_default")]
    pub name: String,
    #[serde(deserialize_with = "yaml::null_as_default")]
    pub version: String,
    #[serde(rename = "type", deserialize_with = "yaml::null_as_default")]
    pub kind: String,
    #[serde(deserialize_with = "yaml::null_as_default")]
    pub deprecated: bool,
    pub dependencies: Option<Vec<Dependency>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Dependency {
    #[serde(deserialize_with = "yaml::null_as_default")]
    pub name: String,
    pub version: Option<String>,
    pub repository: Option<String>,
    pub alias: Option<String>,
}

impl ChartFile {
    /// The folders that `file://` dependencies point at. Helm takes the rest as a path, not as a URL.
    pub fn local_dependencies(&self, chart: &Path) -> Vec<PathBuf> {
        let paths =
            self.dependencies.iter().flatten().filter_map(|dependency| dependency.repository.as_ref()?.strip_prefix("file://"));
        paths.filter_map(|path| chart.join(path).canonicalize().ok()).collect()
    }
}

pub fn read_chart(folder: &Path) -> Result<ChartFile> {
    let path = folder.join("Chart.yaml");
    yaml::parse_as_helm(&files::for_display(&path), &files::read_input(&path)?)
}

/// As it was at a Git ref.
pub fn read_chart_at(folder: &Path, reference: &str) -> Result<ChartFile> {
    let name = format!("{reference}:./Chart.yaml");
    yaml::parse_as_helm(&name, &super::git::answer(folder, &["cat-file", "blob", &name])?)
}

/// `REPOSITORY-URL/CHART@VERSION`. The version may be a range.
pub struct ChartReference {
    /// As written, since that is what Argo CD is given.
    pub repository: String,
    pub chart: String,
    pub version: String,
}

impl ChartReference {
    pub fn parse(written: &str) -> Result<Self> {
        let whole = written.replace("@charts@", CHARTS_URL);
        let names_a_chart = |(repository, last): &(&str, &str)| {
            Url::parse(repository).is_ok_and(|url| url.has_host()) && !last.ends_with(".tgz") && !last.ends_with(".git")
        };
        let Some((repository, last)) = whole.trim_end_matches('/').rsplit_once('/').filter(names_a_chart) else {
            return Err(Error::input(format!(
                "`{written}` names no chart; write REPOSITORY-URL/CHART@VERSION, or download it and name the file"
            )));
        };
        let (chart, version) = last.split_once(['@', ':']).unwrap_or((last, "*"));
        Ok(Self { repository: repository.into(), chart: chart.into(), version: version.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_may_have_nulls_anchors_and_helms_booleans() {
        let folder = tempfile::tempdir().unwrap();
        let text = "name: &n shop\nversion: 1.10\ntype: null\ndeprecated: yes\ndependencies: [{name: *n, repository: ~}]\n";
        files::write(&folder.path().join("Chart.yaml"), text).unwrap();
        let chart = read_chart(folder.path()).unwrap();
        assert_eq!((chart.version.as_str(), chart.kind.as_str(), chart.deprecated), ("1.10", "", true));
        assert_eq!(chart.dependencies.unwrap()[0].name, "shop");
    }
}
