//! A set of charts, offered both as a Helm repository and as an OCI one.

use std::{collections::BTreeMap, io::Read, path::PathBuf, sync::Arc};

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Sources, helm::LACKS_DEPENDENCIES};
use crate::command::Run;
use crate::error::{AtPath, Error, Result};
use crate::workspace::{archive, copy_chart, read_chart};
use crate::{digest, files};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub struct ChartRepository {
    /// Chart folders, packages, and folders of either.
    pub origins: Vec<PathBuf>,
    charts: OnceCell<Vec<Chart>>,
}

/// Packaged only when it is asked for, so that a chart which nobody reads costs nothing and can break nothing.
struct Chart {
    name: String,
    version: String,
    path: PathBuf,
    package: OnceCell<Bytes>,
}

pub struct Document {
    pub media_type: &'static str,
    pub bytes: Bytes,
}

impl Document {
    fn json(media_type: &'static str, body: &Value) -> Self {
        Self { media_type, bytes: body.to_string().into() }
    }

    fn digest(&self) -> String {
        format!("sha256:{}", digest::sha256(&self.bytes))
    }

    fn descriptor(&self) -> Value {
        json!({"mediaType": self.media_type, "digest": self.digest(), "size": self.bytes.len()})
    }
}

impl Chart {
    fn file(&self) -> String {
        format!("{}-{}.tgz", self.name, self.version)
    }

    fn tag(&self) -> String {
        self.version.replace('+', "_")
    }

    fn description(&self) -> Value {
        json!({"apiVersion": "v2", "name": self.name, "version": self.version, "urls": [self.file()]})
    }

    async fn package(&self, sources: &Arc<Sources>) -> Result<Bytes> {
        let make = async || {
            let mut file = self.path.clone();
            if self.path.is_dir() {
                let target = sources.scratch();
                let pack = async |folder: PathBuf| {
                    sources.helm.command().arg("package").arg(folder).arg("--destination").arg(&target).text().await
                };
                if let Some(overlay) = &sources.snapshots.overlay {
                    file = copy_chart(&self.path, &sources.scratch())?;
                    overlay.lay_over(&self.path, &file)?;
                }
                match pack(file.clone()).await {
                    Err(Error::Command { output, .. }) if output.contains(LACKS_DEPENDENCIES) => {
                        pack(sources.with_dependencies(&file).await?).await?
                    }
                    packed => packed?,
                };
                file = files::list(&target)?.pop().ok_or_else(|| Error::action(format!("package {}", self.name), "no result"))?;
            }
            let mut bytes = Vec::new();
            files::open(&file)?.read_to_end(&mut bytes).at(&file)?;
            Ok(bytes.into())
        };
        self.package.get_or_try_init(make).await.cloned()
    }

    /// Its manifest, and the two blobs that this names.
    async fn artifact(&self, sources: &Arc<Sources>) -> Result<[Document; 3]> {
        let config = Document::json("application/vnd.cncf.helm.config.v1+json", &self.description());
        let layer =
            Document { media_type: "application/vnd.cncf.helm.chart.content.v1.tar+gzip", bytes: self.package(sources).await? };
        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config.descriptor(), "layers": [layer.descriptor()]});
        Ok([Document::json(MANIFEST, &manifest), config, layer])
    }
}

impl ChartRepository {
    pub fn new(origins: Vec<PathBuf>) -> Self {
        Self { origins, charts: OnceCell::new() }
    }

    /// `path` is relative to the repository: `index.yaml`, a package, or `CHART/manifests/TAG` and the like.
    pub async fn get(&self, sources: &Arc<Sources>, path: &str) -> Result<Option<Document>> {
        let charts = self.charts.get_or_try_init(async || self.list()).await?;
        let versions_of = |name: &str| charts.iter().filter(|chart| chart.name == name).collect::<Vec<_>>();
        match path.split('/').collect::<Vec<_>>()[..] {
            ["index.yaml"] => {
                let mut entries = BTreeMap::<_, Vec<_>>::new();
                charts.iter().for_each(|chart| entries.entry(&chart.name).or_default().push(chart.description()));
                Ok(Some(Document::json("text/yaml", &json!({"apiVersion": "v1", "entries": entries}))))
            }
            [file] if let Some(chart) = charts.iter().find(|chart| chart.file() == file || files::name(&chart.path) == file) => {
                Ok(Some(Document { media_type: "application/gzip", bytes: chart.package(sources).await? }))
            }
            [name, "tags", "list"] => {
                let tags: Vec<_> = versions_of(name).into_iter().map(Chart::tag).collect();
                Ok((!tags.is_empty()).then(|| Document::json("application/json", &json!({"name": name, "tags": tags}))))
            }
            [name, "manifests" | "blobs", reference] => {
                let mut candidates = versions_of(name);
                candidates.retain(|chart| chart.tag() == reference || reference.starts_with("sha256:"));
                candidates.sort_by_key(|chart| !chart.package.initialized());
                for chart in candidates {
                    let is_it = |part: &Document| chart.tag() == reference || part.digest() == reference;
                    if let Some(found) = chart.artifact(sources).await?.into_iter().find(is_it) {
                        return Ok(Some(found));
                    }
                }
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    /// Of two charts with one name and version, the later counts.
    fn list(&self) -> Result<Vec<Chart>> {
        let mut charts = BTreeMap::new();
        for origin in &self.origins {
            let is_one = files::is_input(origin) || origin.join("Chart.yaml").is_file();
            for path in if is_one { vec![origin.clone()] } else { files::list(origin)? } {
                let found = match path.join("Chart.yaml").is_file() {
                    true => Some(read_chart(&path)?),
                    false if archive::is_package(&path)? => archive::describe(&path),
                    false => None,
                };
                charts.extend(found.map(|found| ((found.name, found.version), path)));
            }
        }
        Ok(charts.into_iter().map(|((name, version), path)| Chart { name, version, path, package: OnceCell::new() }).collect())
    }
}
