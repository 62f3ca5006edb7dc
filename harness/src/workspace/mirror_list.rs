//! The list of what a disconnected site has mirrored.

use std::path::Path;

use super::ChartReference;
use crate::error::{Error, Result, all_or_errors};
use crate::files;
use crate::model::workload;

/// One entry per line: an image, `chart REPOSITORY-URL/CHART@VERSION`, or `git URL`.
#[derive(Default)]
pub struct MirrorList {
    /// As written, with tag and digest.
    pub images: Vec<String>,
    pub charts: Vec<ChartReference>,
    pub repositories: Vec<String>,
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
                ["git", url] if url::Url::parse(url).is_ok_and(|url| ["http", "https"].contains(&url.scheme())) => {
                    list.repositories.push(url.into())
                }
                ["chart", chart] if chart.contains("://") => {
                    list.charts.push(ChartReference::parse(chart).map_err(|_| wrong("a chart reference"))?)
                }
                [image] if workload::canonical_image(image).is_some() => list.images.push(image.into()),
                _ => return Err(wrong("an image, `chart URL/NAME@VERSION` or `git URL`")),
            }
            Ok(())
        }))?;
        Ok(list)
    }
}
