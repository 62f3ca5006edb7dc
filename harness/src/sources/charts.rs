//! A set of charts, offered both as a Helm repository and as an OCI one.

use std::{collections::BTreeMap, fs, path::PathBuf};

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::helm::Helm;
use crate::command::Run;
use crate::error::{AtPath, Result};
use crate::model::Json;
use crate::workspace::archive;
use crate::{digest, files, yaml};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub struct ChartRepository {
    folder: PathBuf,
    /// Chart folders, packages, and folders of either.
    pub origins: Vec<PathBuf>,
    documents: OnceCell<BTreeMap<String, Document>>,
}

#[derive(Clone)]
pub struct Document {
    pub media_type: &'static str,
    pub bytes: bytes::Bytes,
}

impl ChartRepository {
    pub fn new(folder: PathBuf, origins: Vec<PathBuf>) -> Self {
        Self { folder, origins, documents: OnceCell::new() }
    }

    /// `path` is relative to the repository: `index.yaml`, a package, or `CHART/manifests/TAG` and the like.
    pub async fn get(&self, helm: &Helm, path: &str) -> Result<Option<Document>> {
        Ok(self.documents.get_or_try_init(|| self.publish(helm)).await?.get(path).cloned())
    }

    async fn publish(&self, helm: &Helm) -> Result<BTreeMap<String, Document>> {
        fs::create_dir_all(&self.folder).at(&self.folder)?;
        for origin in &self.origins {
            let members = if files::is_input(origin) || origin.join("Chart.yaml").is_file() {
                vec![origin.clone()]
            } else {
                files::list(origin)?
            };
            for member in members {
                if member.join("Chart.yaml").is_file() {
                    helm.command().arg("package").arg(&member).arg("--destination").arg(&self.folder).text().await?;
                } else if archive::is_package(&member)? {
                    // The name becomes part of a URL, and Helm indexes only a `.tgz`.
                    let name = files::name(&member);
                    let is_plain =
                        name.ends_with(".tgz") && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
                    let copy = self.folder.join(if is_plain {
                        name
                    } else {
                        format!("{}.tgz", digest::short(&*member.to_string_lossy()))
                    });
                    files::write_with(&copy, |file| std::io::copy(&mut files::open(&member)?, file).at(&member))?;
                }
            }
        }
        helm.command().args(["repo", "index"]).arg(&self.folder).text().await?;
        let text = files::read_input(&self.folder.join("index.yaml"))?;
        let index: Value = yaml::parse("index.yaml", &text)?;
        let mut documents = BTreeMap::new();
        let mut add =
            |path: String, media_type, bytes: Vec<u8>| documents.insert(path, Document { media_type, bytes: bytes.into() });
        add("index.yaml".into(), "text/yaml", text.into());
        for (name, versions) in index.entries("/entries") {
            let tag = |chart: &Value| chart.text("/version").replace('+', "_");
            let tags: Vec<_> = versions.list("").iter().map(tag).collect();
            add(format!("{name}/tags/list"), "application/json", json!({"name": name, "tags": tags}).to_string().into());
            for chart in versions.list("") {
                let file = self.folder.join(chart.text("/urls/0"));
                let package = fs::read(&file).at(&file)?;
                add(files::name(&file), "application/gzip", package.clone());
                let mut blob = |media_type, bytes: Vec<u8>| {
                    let descriptor = json!({"mediaType": media_type, "digest": format!("sha256:{}", digest::sha256(&bytes)), "size": bytes.len()});
                    add(format!("{name}/blobs/{}", descriptor.text("/digest")), media_type, bytes);
                    descriptor
                };
                let config = blob("application/vnd.cncf.helm.config.v1+json", chart.to_string().into());
                let layer = blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", package);
                let manifest =
                    json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]}).to_string();
                for reference in [tag(chart), format!("sha256:{}", digest::sha256(&manifest))] {
                    add(format!("{name}/manifests/{reference}"), MANIFEST, manifest.clone().into());
                }
            }
        }
        Ok(documents)
    }
}
