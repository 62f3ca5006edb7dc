//! Suite files and `check` arguments, and how they become scenarios.

pub mod baseline;
mod chart_testing;
pub mod discover;
mod expand;
mod keys;
mod rerun;
mod steps;
mod upgrade;
mod validate;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

pub use expand::{Expansion, SuiteEntry, expand, expand_for};
pub use rerun::rerun_command;

use crate::error::{AtPath, Error, Result, all_or_errors};
use crate::scenario::Options;
use crate::{files, yaml};

const FORMAT: u32 = 1;

/// A syncproof suite.
#[derive(Default, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    /// The suite format. There is one: 1.
    #[serde(default)]
    version: Option<u32>,
    /// Keys that every scenario starts from.
    #[serde(default)]
    #[schemars(with = "Option<Options>")]
    defaults: Options,
    /// Each entry expands to one scenario per mode, version and values file.
    scenarios: Vec<Options>,
}

/// A suite as one group of options reads it.
#[derive(Deserialize)]
struct Part<Group: Default> {
    #[serde(default)]
    version: Option<u32>,
    #[serde(default)]
    defaults: Option<Group>,
    scenarios: Vec<Group>,
}

/// Adds one group's keys to each suite of a file.
fn read_group<Group>(origin: &str, text: &str, suites: &mut Vec<Suite>, field: fn(&mut Options) -> &mut Group) -> Result<()>
where
    Group: Default + DeserializeOwned,
{
    let parts = yaml::parse_documents::<Part<Group>>(origin, text)?;
    suites.resize_with(parts.len(), Suite::default);
    for (suite, part) in suites.iter_mut().zip(parts) {
        suite.version = part.version;
        suite.scenarios.resize_with(part.scenarios.len(), Options::default);
        *field(&mut suite.defaults) = part.defaults.unwrap_or_default();
        suite.scenarios.iter_mut().zip(part.scenarios).for_each(|(options, group)| *field(options) = group);
    }
    Ok(())
}

/// Each group reads the text itself. Through `serde(flatten)`, the version `3.10` would become the number 3.1.
fn parse(origin: &str, text: &str) -> Result<Vec<Suite>> {
    let mut suites = Vec::new();
    read_group(origin, text, &mut suites, |options| &mut options.subject)?;
    read_group(origin, text, &mut suites, |options| &mut options.cluster)?;
    read_group(origin, text, &mut suites, |options| &mut options.fleet)?;
    read_group(origin, text, &mut suites, |options| &mut options.argocd)?;
    read_group(origin, text, &mut suites, |options| &mut options.judging)?;
    Ok(suites)
}

/// The entries of the given suite files, and of the suites in the given folders.
pub fn load(paths: &[PathBuf]) -> Result<Vec<SuiteEntry>> {
    let found = all_or_errors(paths.iter().map(|path| match path.is_dir() {
        true => Ok(files::list(path)?.into_iter().filter(|file| files::is_yaml(file)).collect()),
        false if files::is_input(path) => Ok(vec![path.clone()]),
        false => Err(Error::input(format!("no such suite: {}; `syncproof init` writes one", path.display()))),
    }))?;
    Ok(all_or_errors(found.iter().flatten().map(|path| load_file(path)))?.concat())
}

fn load_file(path: &Path) -> Result<Vec<SuiteEntry>> {
    let (origin, text) = (files::for_display(path), files::read_input(path)?);
    // The version comes first: a newer format's keys would only be reported as misspellings.
    let documents = yaml::parse_documents::<Value>(&origin, &text)?;
    for document in &documents {
        if let Some(version) = document["version"].as_u64().filter(|version| *version > FORMAT.into()) {
            return Err(Error::input(format!(
                "{origin} has format {version}, and this release reads up to {FORMAT}; upgrade syncproof"
            )));
        }
    }
    keys::check(&origin, &text, schemars::schema_for!(Suite).as_value())?;
    // A pipe is in no folder, so the paths in it start from the working directory.
    let folder = path.parent().filter(|_| !files::is_stream(path)).unwrap_or(Path::new(""));
    let folder = std::path::absolute(Path::new(".").join(folder)).at(path)?;
    let mut entries = Vec::new();
    let written = documents.iter().filter(|document| !document.is_null());
    for (suite, written) in parse(&origin, &text)?.into_iter().zip(written) {
        if suite.version == Some(0) {
            return Err(Error::input(format!("{origin}: formats start at version 1")));
        }
        for (index, own) in suite.scenarios.iter().enumerate() {
            let mut options = suite.defaults.overlaid(own, &written["scenarios"][index]);
            options.anchor(&folder);
            entries.push(SuiteEntry { options, suite: Some(path.into()) });
        }
    }
    if entries.is_empty() { Err(Error::input(format!("{origin} has no scenarios"))) } else { Ok(entries) }
}
