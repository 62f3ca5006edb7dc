//! One run's results, and the forms in which people and programs read them.

pub mod comment;
pub mod diff;
pub mod github;
mod html;
mod junit;
pub mod live;
pub mod rejudge;
mod sarif;
pub mod terminal;

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Attempt, Error, Result, all_or_errors};
use crate::files;
use crate::judge::Outcome;
use crate::model::Verdict;
use crate::workspace::output;

const FORMAT: u32 = 1;
pub const FILE_NAME: &str = "report.json";
const FORMS: [(&str, Format); 5] = [
    (FILE_NAME, Format::Json),
    ("junit.xml", Format::Junit),
    ("summary.md", Format::Markdown),
    ("report.html", Format::Html),
    ("syncproof.sarif", Format::Sarif),
];

/// A syncproof report.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    schema_version: u32,
    pub scenarios: Vec<Outcome>,
    /// Scenarios that were chosen and did not run, after an interrupt or `--fail-fast`.
    #[serde(default)]
    pub not_run: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// Tells the processes of one cargo-nextest run from those of the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// From 0.
    pub index: usize,
    pub count: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Terminal,
    Json,
    Junit,
    Markdown,
    Html,
    Sarif,
}

impl Default for Report {
    fn default() -> Self {
        Self { schema_version: FORMAT, scenarios: Vec::new(), not_run: Vec::new(), shard: None, run_id: None }
    }
}

impl Report {
    /// For input from which no scenario could be made.
    pub fn refusing(error: &Error) -> Self {
        Self { not_run: vec![crate::history::without_logins(&error.to_string())], ..Self::default() }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let refusal = |cause: String| Error::input(format!("cannot read {}: {cause}", path.display()));
        let bytes = std::fs::read(&path).map_err(|error| refusal(error.to_string()))?;
        let value: serde_json::Value = serde_json::from_slice(&bytes).map_err(|error| refusal(error.to_string()))?;
        match value["schemaVersion"].as_u64() {
            Some(newer) if newer > FORMAT.into() => {
                Err(refusal(format!("its format is {newer}, and this release reads up to {FORMAT}; upgrade syncproof")))
            }
            _ => serde_json::from_value(value).map_err(|error| refusal(error.to_string())),
        }
    }

    /// Adds an outcome, in place of an earlier one of the same scenario.
    pub fn add(&mut self, outcome: Outcome) {
        self.not_run.retain(|name| *name != outcome.name);
        self.scenarios.retain(|known| known.name != outcome.name);
        self.scenarios.push(outcome);
        self.scenarios.sort_by(|one, other| one.name.cmp(&other.name));
    }

    pub fn render(&self, format: Format) -> Result<String> {
        match format {
            Format::Terminal => Ok(self.scenarios.iter().map(terminal::headline).collect::<String>() + &terminal::summary(self)),
            Format::Json => serde_json::to_string_pretty(self).map(|json| json + "\n").attempt("write the report"),
            Format::Junit => junit::render(self),
            Format::Markdown => Ok(github::summary(self)),
            Format::Html => html::render(self),
            Format::Sarif => Ok(sarif::render(self)),
        }
    }

    /// Refuses a folder in which the report would replace a file of the user's.
    pub fn check_folder(folder: &Path) -> Result<()> {
        if folder.exists() && !folder.is_dir() {
            return Err(Error::input(format!("cannot use --out {}: it is not a folder", folder.display())));
        }
        all_or_errors(FORMS.map(|(name, _)| output::check_file(&folder.join(name)))).map(drop)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        Self::check_folder(folder)?;
        FORMS.into_iter().try_for_each(|(name, format)| files::write(&folder.join(name), self.render(format)?))
    }

    pub fn unexpected(&self) -> impl Iterator<Item = &Outcome> {
        self.scenarios.iter().filter(|outcome| !outcome.as_expected)
    }

    /// 0 if all went as expected, 1 if a subject did not, 3 if there is no verdict. 1 outranks 3.
    pub fn exit_code(&self) -> u8 {
        match self.unexpected().map(|outcome| if is_decided(outcome) { 1 } else { 3 }).min() {
            Some(code) => code,
            None if self.not_run.is_empty() => 0,
            None => 3,
        }
    }

    pub fn tally(&self) -> String {
        let count = |verdict| self.scenarios.iter().filter(|outcome| outcome.verdict == verdict).count();
        let verdicts = [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive, Verdict::Error]
            .map(|verdict| (count(verdict), verdict.to_string()));
        let parts = verdicts.into_iter().chain([(self.not_run.len(), "not run".into())]).filter(|(count, _)| *count > 0);
        let providers: std::collections::BTreeSet<_> =
            self.scenarios.iter().map(|outcome| format!(" on {}", outcome.provider)).collect();
        format!(
            "{} of {} as expected{}: {}",
            self.scenarios.len() - self.unexpected().count(),
            self.scenarios.len() + self.not_run.len(),
            providers.into_iter().collect::<Vec<_>>().join(" and"),
            parts.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
        )
    }
}

fn is_decided(outcome: &Outcome) -> bool {
    matches!(outcome.verdict, Verdict::Pass | Verdict::Fail)
}

fn codes(outcome: &Outcome) -> String {
    let codes: std::collections::BTreeSet<_> = outcome.findings.iter().map(|finding| finding.code).collect();
    codes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// Text from a chart, unable to move a cursor, turn text around, break XML, or pass for a workflow command.
pub fn inert(text: &str) -> String {
    let is_unruly = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let tamed: String = text.chars().flat_map(|c| if is_unruly(c) { c.escape_default().collect() } else { vec![c] }).collect();
    let defuse = |line: &str| if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.into() };
    tamed.replace("##[", "## [").split('\n').map(defuse).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod recorded;
#[cfg(test)]
mod tests;
