//! Finds what a chart takes from the clock. Two renders seconds apart do not show a name that holds the minute or the day.

use std::path::Path;

use crate::error::{Attempt, Error, Result};
use crate::files;
use crate::history::Entry;
use crate::judge::differences;
use crate::model::{Key, Object, is_hook};
use crate::sources::helm::{Helm, Release};
use crate::workspace::{self, templates::clock::shifted};

/// A field must differ both ways, so a month or a year never counts, whatever today's date.
const OFFSETS: [&str; 2] = ["25h1m1s", "-25h1m1s"];

fn templates_of(chart: &Path) -> impl Iterator<Item = (std::path::PathBuf, String)> {
    let all = ignore::WalkBuilder::new(chart).standard_filters(false).build().flatten().map(ignore::DirEntry::into_path);
    let may_be_rendered = |file: &std::path::PathBuf| file.iter().any(|part| part == "templates" || part == "values.yaml");
    all.filter(may_be_rendered).filter_map(|file| Some((file.clone(), std::fs::read_to_string(file).ok()?)))
}

/// The objects of a render with the clock moved. A template that only works today has none.
async fn render(helm: &Helm, chart: &Path, release: &Release, offset: &str) -> Result<Vec<Object>> {
    let scratch = tempfile::tempdir().attempt("make a temporary folder")?;
    let copy = workspace::copy_chart(chart, scratch.path())?;
    for (file, text) in templates_of(&copy) {
        shifted(&text, offset).map_or(Ok(()), |text| files::write(&file, text))?;
    }
    match helm.template(&copy, release).await {
        Err(Error::Command { .. }) => Ok(Vec::new()),
        rendered => Ok(rendered?.into_values().flatten().collect()),
    }
}

/// Objects pair by their place in the render, since their names may be what differs.
fn changes(one: &[Object], other: &[Object]) -> Vec<(Key, Vec<String>)> {
    let pairs = one
        .iter()
        .zip(other)
        .filter(|(object, twin)| one.len() == other.len() && object.kind() == twin.kind() && !is_hook(object));
    pairs.flat_map(|(object, twin)| differences(object, twin).into_iter().map(|found| (object.key(), found.path))).collect()
}

/// `today` is the chart's plain render.
pub async fn dependencies(helm: &Helm, chart: &Path, release: &Release, today: &[Object]) -> Result<Vec<Entry>> {
    if templates_of(chart).all(|(_, text)| shifted(&text, OFFSETS[0]).is_none()) {
        return Ok(Vec::new());
    }
    let [later, earlier, again] = [OFFSETS[0], OFFSETS[1], "0s"].map(|offset| render(helm, chart, release, offset));
    let (later, earlier, again) = tokio::try_join!(later, earlier, again)?;
    // What differs even now is random, or follows the second. Argo CD's own renders show that.
    let (also_earlier, anyway) = (changes(today, &earlier), changes(today, &again));
    let bound = changes(today, &later).into_iter().filter(|change| also_earlier.contains(change) && !anyway.contains(change));
    Ok(bound.map(|(object, field)| Entry::ClockBound { object, field }).collect())
}
