//! Findings that a team has accepted for now, so that only new ones fail the gate.

use std::{collections::BTreeMap, path::Path};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::{Allowance, Code};
use crate::scenario::Scenario;
use crate::{files, yaml};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u32,
    /// By scenario name.
    accepted: BTreeMap<String, Vec<Accepted>>,
}

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(deny_unknown_fields)]
struct Accepted {
    code: Code,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    object: Option<String>,
}

impl Default for Baseline {
    fn default() -> Self {
        Self { version: FORMAT, accepted: BTreeMap::new() }
    }
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let origin = files::for_display(path);
        let baseline: Self = yaml::parse(&origin, &files::read_input(path)?)?;
        match baseline.version {
            FORMAT => Ok(baseline),
            other => {
                Err(Error::input(format!("{origin} has format {other}, and this release reads {FORMAT}; upgrade syncproof")))
            }
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        files::write(path, yaml::to_string(self))
    }

    /// Replaces what is accepted for one scenario. Each finding is its code and an object at fault.
    pub fn accept(&mut self, scenario: &str, findings: impl Iterator<Item = (Code, Option<String>)>) {
        let mut accepted: Vec<_> = findings.map(|(code, object)| Accepted { code, object }).collect();
        accepted.sort();
        accepted.dedup();
        if accepted.is_empty() {
            self.accepted.remove(scenario)
        } else {
            self.accepted.insert(scenario.into(), accepted)
        };
    }

    pub fn apply(&self, scenario: &mut Scenario) {
        let allow = |accepted: &Accepted| Allowance {
            code: accepted.code,
            object: accepted.object.clone(),
            message: None,
            reason: "in the baseline".into(),
        };
        scenario.options.allow.extend(self.accepted.get(&scenario.name).into_iter().flatten().map(allow));
    }
}
