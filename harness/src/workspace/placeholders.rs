//! Words in the user's files that stand for what only a run knows.

use std::path::Path;

use super::manifest_files;
use crate::error::Result;
use crate::model::{CHARTS_URL, Object, REGISTRY, REPO_URL};
use crate::{files, yaml};

/// The `@name@` words that values and manifests may contain.
#[derive(Clone, Debug)]
pub struct Placeholders {
    pub revision: String,
    pub path: String,
    pub argocd: String,
    pub controller: String,
}

impl Placeholders {
    /// For reading a file before any scenario exists.
    pub fn stand_ins() -> Self {
        Self { revision: "HEAD".into(), path: ".".into(), argocd: "argocd".into(), controller: "controller".into() }
    }

    pub fn fill(&self, text: &str) -> String {
        let words = [
            ("@repo@", REPO_URL),
            ("@charts@", CHARTS_URL),
            ("@registry@", REGISTRY),
            ("@revision@", &self.revision),
            ("@path@", &self.path),
            ("@argocd@", &self.argocd),
            ("@controller@", &self.controller),
        ];
        words.iter().fold(text.into(), |text, (word, value)| text.replace(word, value))
    }

    /// For one `--set` pair, where a bare comma in the path would start the next.
    pub fn fill_pair(&self, pair: &str) -> String {
        Self { path: self.path.replace('\\', r"\\").replace(',', r"\,"), ..self.clone() }.fill(pair)
    }

    /// The objects in a manifest file, or in a folder of them.
    pub fn read_objects(&self, path: &Path) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        for file in manifest_files(path)? {
            let documents = yaml::parse_manifests(&files::for_display(&file), &self.fill(&files::read_input(&file)?))?;
            objects.extend(documents.into_iter().flat_map(|document| match document["items"].as_array() {
                Some(items) => items.clone(),
                None => vec![document],
            }));
        }
        Ok(objects.into_iter().map(Object::from).filter(|object| !object.kind().is_empty()).collect())
    }
}
