//! `syncproof init`: a first suite and workflow for the repository in the working directory.

mod candidates;
mod draft;
mod pattern;
mod remedies;
mod roots;
mod stand_ins;
mod workflow;

use std::path::Path;

use serde_json::{Value, json};

use super::execution::interruptibly;
use crate::error::{Error, Result};
use crate::suite::discover::Selection;
use crate::workspace::{git, parse_alias, read_chart};
use crate::{files, report, yaml};
use candidates::is_app_of_apps;

const CHARTS: &str = "suites/charts.yaml";
const ROOTS: &str = "suites/roots.yaml";
const SCHEMA: &str = "suites/suite.schema.json";
const WORKFLOW: &str = ".github/workflows/syncproof.yaml";

#[derive(clap::Args)]
pub struct InitArguments {
    /// Folders that hold charts [default: those of ct.yaml, or charts]
    #[arg(long, value_name = "DIR", value_delimiter = ',')]
    chart_dirs: Vec<String>,
    /// Serve a local folder in place of a Git or chart repository, now and in the suite
    #[arg(long = "repo-alias", value_name = "URL=PATH")]
    repo_aliases: Vec<String>,
    /// Fetch no repository or chart, and stand in for the children that need one
    #[arg(long)]
    offline: bool,
}

fn entry(chart: &Path) -> Value {
    let mut entry = json!({"subject": Path::new("..").join(chart).components().collect::<std::path::PathBuf>()});
    if is_app_of_apps(chart) {
        entry["modes"] = json!(["clean", "gated+acm-less"]);
    }
    entry
}

pub fn run(arguments: &InitArguments) -> Result<u8> {
    let is_our_schema = || files::read_input(SCHEMA.as_ref()).is_ok_and(|text| text.contains("A syncproof suite."));
    let is_taken = |path: &&str| Path::new(path).exists() && !(*path == SCHEMA && is_our_schema());
    if let Some(taken) = [CHARTS, ROOTS, WORKFLOW, SCHEMA].into_iter().find(is_taken) {
        return Err(Error::input(format!("{taken} exists already; move it away to have a new one written")));
    }
    for alias in &arguments.repo_aliases {
        let (_, path) = parse_alias(alias)?;
        path.exists().then_some(()).ok_or_else(|| Error::input(format!("no such file: {}", path.display())))?;
    }
    let (mut charts, lack) = match Selection::everything_in(&arguments.chart_dirs) {
        Ok(charts) => (charts, Error::input("there are only library charts here, and those install nothing")),
        Err(error) if arguments.chart_dirs.is_empty() => {
            (Vec::new(), Error::input(format!("found no root Application; {error}")))
        }
        Err(error) => return Err(error),
    };
    charts.retain(|chart| !read_chart(chart).is_ok_and(|chart| chart.kind == "library"));
    let roots = interruptibly(|| roots::find(arguments, &charts))?;
    charts.retain(|chart| !roots.iter().any(|root| root.covers(chart)));
    if charts.is_empty() && roots.is_empty() {
        return Err(lack);
    }
    let (opening, mut written) = ("# yaml-language-server: $schema=suite.schema.json\n", Vec::new());
    if !charts.is_empty() {
        let suite = json!({"version": 1, "scenarios": charts.iter().map(|chart| entry(chart)).collect::<Vec<_>>()});
        files::write(CHARTS.as_ref(), format!("{opening}{}", yaml::to_string(&suite)))?;
        written.push(format!("{CHARTS} for {} chart(s)", charts.len()));
    }
    if !roots.is_empty() {
        let entries: String = roots.iter().map(|root| root.draft.text()).collect();
        files::write(ROOTS.as_ref(), format!("{opening}version: 1\nscenarios:{entries}"))?;
        written.push(format!("{ROOTS} for {} root(s)", roots.len()));
    }
    files::write(SCHEMA.as_ref(), super::suite_schema())?;
    files::write(WORKFLOW.as_ref(), workflow::text())?;
    super::remark(workflow::lack().as_slice());
    let found: String = roots.iter().map(|root| report::inert(&root.summary()) + "\n").collect();
    let hint = if git::top_level(".".as_ref()).is_some() { "" } else { " (this is not a Git repository yet)" };
    let next = if roots.is_empty() { String::new() } else { format!("read the comments in {ROOTS}, then ") };
    super::print(&format!("{found}wrote {}, {SCHEMA} and {WORKFLOW}{hint}\nnext: {next}syncproof run\n", written.join(", ")))
        .map(|()| 0)
}
