//! The list of what a disconnected site has mirrored.

use std::{path::Path, sync::Arc};

use super::{Sources, location, repository::Repository};
use crate::error::{Error, Result, all_or_errors};
use crate::files;
use crate::model::workload;
use crate::scenario::Subject;

/// One entry per line: an image, `chart REPOSITORY-URL/CHART@VERSION`, or `git URL`.
#[derive(Default)]
pub struct MirrorList {
    /// As written, with tag and digest.
    pub images: Vec<String>,
    charts: Vec<Subject>,
    repositories: Vec<String>,
}

impl MirrorList {
    pub fn read(path: &Path) -> Result<Self> {
        let mut list = Self::default();
        let text = files::read_input(path)?;
        all_or_errors(text.lines().enumerate().map(|(index, line)| {
            let wrong =
                |what: &str| Error::input(format!("{}:{}: `{}` is not {what}", files::for_display(path), index + 1, line.trim()));
            match line.split('#').next().unwrap_or_default().split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                ["git", url] if url.starts_with("http") => list.repositories.push(url.into()),
                ["chart", chart] if chart.contains("://") => {
                    list.charts.push(Subject::parse(chart).map_err(|_| wrong("a chart reference"))?)
                }
                [image] if workload::canonical_image(image).is_some() => list.images.push(image.into()),
                _ => return Err(wrong("an image, `chart URL/NAME@VERSION` or `git URL`")),
            }
            Ok(())
        }))?;
        Ok(list)
    }
}

impl Sources {
    /// Copies the listed charts and repositories from their origins, and serves them under the same names.
    pub async fn mirror(&self, list: &MirrorList) -> Result<()> {
        let aliased: Vec<_> = {
            let served = self.served();
            served.charts.keys().chain(served.repositories.keys()).cloned().collect()
        };
        for chart in &list.charts {
            let Subject::Remote { repository, chart, version } = chart else { continue };
            if !aliased.contains(&location(repository)) {
                let package = self.helm.pull(repository, chart, version, &self.scratch()).await?;
                let shelved = self.served().charts.get(&location(repository)).map(|shelf| shelf.origins.clone());
                self.shelve(repository, shelved.into_iter().flatten().chain([package]).collect());
            }
        }
        for url in list.repositories.iter().filter(|url| !aliased.contains(&location(url))) {
            let repository = Repository::mirror(url, self.scratch()).await?;
            self.served().repositories.insert(location(url), Arc::new(repository));
        }
        Ok(())
    }
}
