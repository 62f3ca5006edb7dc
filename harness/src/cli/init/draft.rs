//! A suite entry in the making, where every key has its reason.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::error::{Attempt, Result};
use crate::history::without_logins;
use crate::report::inert;
use crate::scenario::{Options, Scenario};
use crate::suite::{self, SuiteEntry};

const LISTS: [&str; 6] = ["modes", "clusters", "repoAliases", "standIns", "prerequisites", "stubChildren"];

pub struct Draft {
    /// From the working directory, as are all paths here.
    pub subject: PathBuf,
    pub reason: String,
    pub lines: Vec<Line>,
    /// What is left for the user to do.
    pub remarks: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub struct Line {
    pub key: &'static str,
    pub text: String,
    /// Follows the text.
    pub path: Option<PathBuf>,
    pub reason: String,
}

impl Line {
    pub fn new(key: &'static str, text: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { key, text: text.into(), path: None, reason: reason.into() }
    }

    pub fn alias(url: &str, path: impl Into<PathBuf>, reason: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..Self::new("repoAliases", format!("{url}="), reason) }
    }

    fn value(&self, base: &str) -> String {
        self.text.clone() + &self.path.as_ref().map(|path| seen_from(base, path)).unwrap_or_default()
    }
}

fn seen_from(base: &str, path: &Path) -> String {
    Path::new(base).join(path).components().collect::<PathBuf>().display().to_string()
}

fn comment(indent: &str, text: &str) -> String {
    let text = inert(&without_logins(text));
    text.split(['\n', '\u{2028}', '\u{2029}']).map(|line| format!("{indent}# {line}").trim_end().to_owned() + "\n").collect()
}

/// On one line, whatever it holds.
fn scalar(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "./-_=:+".contains(c))
        && crate::yaml::parse_as_helm::<Value>("", text).is_ok_and(|read| read == text);
    match () {
        () if is_plain => text.into(),
        () if text.chars().all(|c| c == ' ' || c.is_ascii_graphic()) => format!("'{}'", text.replace('\'', "''")),
        () => Value::from(text).to_string(),
    }
}

impl Draft {
    pub fn new(subject: impl Into<PathBuf>, reason: impl Into<String>) -> Self {
        Self { subject: subject.into(), reason: reason.into(), lines: Vec::new(), remarks: Vec::new() }
    }

    /// True if that was new. A key that takes one value gets this one.
    pub fn add(&mut self, line: Line) -> bool {
        let is_new = self
            .lines
            .iter()
            .all(|known| (known.key, &known.text) != (line.key, &line.text) || known.text.is_empty() && known.path != line.path);
        if is_new {
            self.lines.retain(|known| known.key != line.key || LISTS.contains(&line.key));
            self.lines.push(line);
        }
        is_new
    }

    pub fn scenario(&self) -> Result<Option<Scenario>> {
        let mut keys = json!({"subject": seen_from(".", &self.subject)});
        for line in &self.lines {
            let value = Value::from(line.value("."));
            keys[line.key] = match LISTS.contains(&line.key) {
                true => keys[line.key].as_array().into_iter().flatten().cloned().chain([value]).collect(),
                false => value,
            };
        }
        let options = serde_json::from_value(keys).attempt("read the new suite")?;
        Ok(suite::expand(&[SuiteEntry { options, suite: None }], &Options::default())?.scenarios.into_iter().next())
    }

    /// As an item of `scenarios`, in a file one folder down.
    pub fn text(&self) -> String {
        let mut text = format!("\n{}  - subject: {}\n", comment("  ", &self.reason), scalar(&seen_from("..", &self.subject)));
        for line in self.lines.iter().filter(|line| !LISTS.contains(&line.key)) {
            text += &format!("{}    {}: {}\n", comment("    ", &line.reason), line.key, scalar(&line.value("..")));
        }
        for key in LISTS {
            let mut last_reason = None;
            for line in self.lines.iter().filter(|line| line.key == key) {
                if last_reason.is_none() {
                    text += &format!("    {key}:\n");
                }
                if last_reason.replace(&line.reason) != Some(&line.reason) {
                    text += &comment("      ", &line.reason);
                }
                text += &format!("      - {}\n", scalar(&line.value("..")));
            }
        }
        text + &self.remarks.iter().map(|remark| comment("    ", &format!("To do: {remark}"))).collect::<String>()
    }
}
