//! `syncproof init`: a first suite and workflow for the repository in the working directory.

use std::path::Path;

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::suite::discover::Selection;
use crate::workspace::{git, read_chart};
use crate::{files, yaml};

const SUITE: &str = "suites/charts.yaml";
const SCHEMA: &str = "suites/suite.schema.json";
const WORKFLOW: &str = ".github/workflows/syncproof.yaml";

#[derive(clap::Args)]
pub struct InitArguments {
    /// Folders that hold charts [default: those of ct.yaml, or charts]
    #[arg(long, value_name = "DIR", value_delimiter = ',')]
    chart_dirs: Vec<String>,
}

/// Its templates are searched, not rendered: the values that switch children on may not be the defaults.
fn is_app_of_apps(chart: &Path) -> bool {
    let declares_child = |text: String| {
        text.contains("argoproj.io/")
            && text.lines().any(|line| line.trim().replace(['"', '\''], "").starts_with("kind: Application"))
    };
    let templates = ignore::WalkBuilder::new(chart.join("templates")).standard_filters(false).build().flatten();
    templates.filter_map(|entry| files::read_input(entry.path()).ok()).any(declares_child)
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
    if let Some(taken) = [SUITE, WORKFLOW, SCHEMA].into_iter().find(is_taken) {
        return Err(Error::input(format!("{taken} exists already; move it away to have a new one written")));
    }
    let mut charts = Selection::everything_in(&arguments.chart_dirs)?;
    charts.retain(|chart| !read_chart(chart).is_ok_and(|chart| chart.kind == "library"));
    if charts.is_empty() {
        return Err(Error::input("there are only library charts here, and those install nothing"));
    }
    let suite = json!({"version": 1, "scenarios": charts.iter().map(|chart| entry(chart)).collect::<Vec<_>>()});
    files::write(SUITE.as_ref(), format!("# yaml-language-server: $schema=suite.schema.json\n{}", yaml::to_string(&suite)))?;
    files::write(SCHEMA.as_ref(), super::suite_schema())?;
    files::write(
        WORKFLOW.as_ref(),
        include_str!("../../templates/workflow.yaml").replace("@version@", env!("CARGO_PKG_VERSION")),
    )?;
    let hint = if git::top_level(".".as_ref()).is_some() { "" } else { " (this is not a Git repository yet)" };
    super::print(&format!("wrote {SUITE} for {} chart(s), {SCHEMA} and {WORKFLOW}{hint}\nnext: syncproof run\n", charts.len()))
        .map(|()| 0)
}
