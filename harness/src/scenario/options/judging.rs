//! What is tried, and what counts as a fault.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Switch;
use crate::model::{Allowance, Expect, Span, Step};
use crate::yaml::null_as_default;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[command(next_help_heading = "Judging")]
pub struct JudgingOptions {
    /// Steps to take: install, settle, resync, upgrade, terminate, delete [default: install,settle, and resync where a sync can replace objects]
    #[arg(long, value_name = "STEP", value_delimiter = ',', env = "SYNCPROOF_STEPS")]
    #[serde(deserialize_with = "null_as_default")]
    pub steps: Vec<Step>,
    /// One more step, written as in a suite, such as '{apply: extra.yaml}'
    #[arg(long = "step", value_name = "YAML")]
    #[serde(deserialize_with = "null_as_default")]
    pub more_steps: Vec<Step>,
    /// The time bound of each step [default: 10m]
    #[arg(long, value_name = "TIME", env = "SYNCPROOF_TIMEOUT")]
    pub timeout: Option<Span>,
    /// Hold at least this long in `settle`, and watch the containers
    #[arg(long, value_name = "TIME", env = "SYNCPROOF_SOAK")]
    pub soak: Option<Span>,
    /// Objects that an upgrade or resync must not recreate, besides those that hold state
    #[arg(long, value_name = "OBJECT", env = "SYNCPROOF_KEEP_UID")]
    #[serde(deserialize_with = "null_as_default")]
    pub keep_uid: Vec<String>,
    /// Turn a finding into a note
    #[arg(long, value_name = "CODE[:OBJECT]", value_delimiter = ',', env = "SYNCPROOF_ALLOW")]
    #[serde(deserialize_with = "null_as_default")]
    pub allow: Vec<Allowance>,
    /// Fail on any sync error or Warning Event that matches this regular expression
    #[arg(long, value_name = "PATTERN", env = "SYNCPROOF_FORBID")]
    #[serde(deserialize_with = "null_as_default")]
    pub forbid: Vec<String>,
    /// Judge the order of waves among child Applications in any mode
    #[arg(long, env = "SYNCPROOF_REQUIRE_ORDER", switch())]
    pub require_order: Option<bool>,
    /// Run again with each workload held back in turn
    #[arg(long, env = "SYNCPROOF_PERTURB", switch())]
    pub perturb: Option<bool>,
    /// Run only the perturbation that printed this seed
    #[arg(long, env = "SYNCPROOF_SEED")]
    pub seed: Option<u32>,
    /// Try the advice on a copy of the rendered manifests, on a fresh cluster
    #[arg(long, env = "SYNCPROOF_VERIFY_ADVICE", switch())]
    pub verify_advice: Option<bool>,
    /// Run the chart's test hooks after the last sync, as `helm test` does; needs containers
    #[arg(long, env = "SYNCPROOF_HELM_TEST", switch())]
    pub helm_test: Option<bool>,
    /// Wait out the time bound even when the outcome is already proved
    #[arg(long, env = "SYNCPROOF_NO_EARLY_STOP", switch())]
    pub no_early_stop: Option<bool>,
    /// Under `cargo test`, run it only with `--include-ignored` or a filter.
    #[arg(skip)]
    pub nightly: Option<bool>,
    #[arg(skip)]
    pub expect: Option<Expect>,
}

/// A name, or a step with arguments written as in a suite: `{apply: extra.yaml}`.
impl FromStr for Step {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        crate::yaml::parse_private("step", text).map_err(|error| match text.contains(':') {
            true => error.to_string(),
            false => "choose from install, settle, resync, upgrade, terminate, delete; see docs/steps.md for the rest".into(),
        })
    }
}
