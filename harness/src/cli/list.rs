//! `syncproof list`: the scenarios of suites, for people and for a CI matrix.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Choice;
use crate::error::{Error, Result};
use crate::pins::{Purpose, Versions};
use crate::scenario::{Options, Scenario};
use crate::{report, suite};

/// GitHub refuses a larger matrix.
const MATRIX_JOBS: usize = 256;

#[derive(clap::Args)]
pub struct ListArguments {
    /// A suite file, or a folder of them
    #[arg(value_name = "SUITE", default_value = "suites")]
    suites: Vec<PathBuf>,
    /// github-matrix has a job per scenario, or with --shard-count per shard
    #[arg(long, value_enum, default_value = "text")]
    format: ListFormat,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ListFormat {
    Text,
    Json,
    GithubMatrix,
}

fn describe(scenario: &Scenario) -> Value {
    let Versions { argocd, kubernetes } = scenario.versions;
    let (argocd, kubernetes) = (argocd.origin.written(&argocd.version), kubernetes.origin.written(&kubernetes.version));
    json!({"name": scenario.name, "mode": scenario.mode.name, "argocd": argocd, "kubernetes": kubernetes})
}

pub fn run(arguments: &ListArguments) -> Result<u8> {
    let plan = suite::expand_for(Purpose::Listing, &suite::load(&arguments.suites)?, &arguments.options)?;
    super::remark(&plan.remarks);
    let scenarios = arguments.choice.filtered(plan.scenarios)?;
    let described: Vec<_> = scenarios.iter().map(describe).collect();
    let text = match arguments.format {
        ListFormat::Text => scenarios.iter().map(|scenario| report::inert(&scenario.name) + "\n").collect(),
        ListFormat::Json => format!("{:#}\n", Value::from(described)),
        ListFormat::GithubMatrix => {
            let shards = arguments
                .choice
                .shard_count
                .map(|count| (0..count).map(|index| json!({"shardIndex": index, "shardCount": count})).collect());
            match shards.unwrap_or(described) {
                jobs if jobs.len() > MATRIX_JOBS => {
                    return Err(Error::input(format!("a matrix holds {MATRIX_JOBS} jobs at most; use --shard-count")));
                }
                jobs => format!("{}\n", json!({"include": jobs})),
            }
        }
    };
    super::print(&text).map(|()| 0)
}
