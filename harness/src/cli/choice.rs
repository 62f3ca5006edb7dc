//! Choosing among scenarios, by name and by shard.

use std::collections::BTreeSet;

use crate::digest;
use crate::error::{Error, Result};
use crate::report::Shard;
use crate::scenario::Scenario;

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing scenarios")]
pub struct Choice {
    /// Only scenarios whose name contains this; repeat it to add more
    #[arg(long, value_name = "TEXT", env = "SYNCPROOF_FILTER")]
    filter: Vec<String>,
    /// Which part of the scenarios to run, from 0
    #[arg(long, value_name = "I", requires = "shard_count", env = "SYNCPROOF_SHARD_INDEX")]
    shard_index: Option<usize>,
    /// Into how many parts to split them
    #[arg(long, value_name = "N", env = "SYNCPROOF_SHARD_COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    pub shard_count: Option<u16>,
}

impl Choice {
    pub fn shard(&self) -> Option<Shard> {
        Some(Shard { index: self.shard_index?, count: self.shard_count?.into() })
    }

    pub fn filtered(&self, mut scenarios: Vec<Scenario>) -> Result<Vec<Scenario>> {
        // A whole name means that scenario, even if it is part of another's.
        let exact: BTreeSet<_> =
            self.filter.iter().filter(|text| scenarios.iter().any(|scenario| scenario.name == **text)).collect();
        let fits = |name: &str, text: &String| if exact.contains(text) { name == text } else { name.contains(text) };
        match self.filter.iter().find(|text| !scenarios.iter().any(|scenario| fits(&scenario.name, text))) {
            Some(idle) => return Err(Error::input(format!("no scenario's name contains `{idle}`; `syncproof list` shows them"))),
            None => {
                scenarios.retain(|scenario| self.filter.is_empty() || self.filter.iter().any(|text| fits(&scenario.name, text)))
            }
        }
        match self.shard() {
            Some(Shard { index, count }) if index >= count => {
                return Err(Error::input(format!("--shard-index counts from 0, so it must be below {count}")));
            }
            Some(Shard { index, count }) => scenarios.retain(|scenario| shard_of(&scenario.name, count) == index),
            None => {}
        }
        Ok(scenarios)
    }
}

/// By name alone, so that adding a scenario moves no other.
fn shard_of(name: &str, count: usize) -> usize {
    usize::from_str_radix(&digest::sha256(name)[..7], 16).unwrap_or_default() % count
}
