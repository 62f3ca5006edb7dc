//! The `MUTATIONS_*` variables. They are not named `SYNCPROOF_*`, because those belong to the program under test.

use std::path::PathBuf;

use clap::Parser;

use crate::kinds::{self, Kind};

#[derive(Parser)]
pub struct Settings {
    #[arg(long, env = "MUTATIONS_PROGRAM", default_value = env!("CARGO_BIN_EXE_syncproof"))]
    pub program: PathBuf,
    #[arg(long, env = "MUTATIONS_SEED", default_value_t = 1)]
    pub seed: u64,
    #[arg(long, env = "MUTATIONS_JOBS", default_value_t = 2, value_parser = at_least_one())]
    pub jobs: usize,
    #[arg(long, env = "MUTATIONS_TIMEOUT", default_value = "30s")]
    pub timeout: String,
    /// On how many fixtures, and on how many public charts, each kind is tried.
    #[arg(long, env = "MUTATIONS_WIDTH", default_value_t = 1, value_parser = at_least_one())]
    pub width: usize,
    #[arg(long, env = "MUTATIONS_KINDS", value_delimiter = ',')]
    kinds: Vec<String>,
    #[arg(long, env = "MUTATIONS_SUBJECTS", value_delimiter = ',')]
    pub subjects: Vec<String>,
    #[arg(long, env = "MUTATIONS_PUBLIC")]
    pub public: Option<PathBuf>,
    #[arg(long, env = "MUTATIONS_OUT", default_value_os_t = std::env::temp_dir())]
    pub out: PathBuf,
}

fn at_least_one() -> clap::builder::RangedU64ValueParser<usize> {
    clap::builder::RangedU64ValueParser::new().range(1..)
}

impl Settings {
    /// The command line is the test runner's.
    pub fn from_environment() -> Self {
        Self::parse_from(["mutations"])
    }

    pub fn chosen_kinds(&self) -> Vec<&'static Kind> {
        chosen(kinds::all().collect(), &self.kinds, |kind| kind.name)
    }
}

/// No names choose everything. An unknown name is refused, so that a typo cannot shrink a run unseen.
pub fn chosen<T>(mut all: Vec<T>, names: &[String], name_of: impl Fn(&T) -> &str) -> Vec<T> {
    let known: Vec<_> = all.iter().map(&name_of).collect();
    names.iter().for_each(|name| assert!(known.contains(&name.as_str()), "`{name}` is none of {}", known.join(", ")));
    all.retain(|item| names.is_empty() || names.iter().any(|name| name == name_of(item)));
    all
}
