//! Findings that a team has accepted for now, so that only new ones fail the gate.

use std::{collections::BTreeMap, collections::BTreeSet, path::Path};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::{Allowance, Code, Provider};
use crate::scenario::Scenario;
use crate::{files, yaml};

const FORMAT: u32 = 1;
const REASON: &str = "in the baseline";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u32,
    /// By scenario name.
    #[serde(deserialize_with = "yaml::null_as_default")]
    accepted: BTreeMap<String, BTreeSet<Accepted>>,
}

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(deny_unknown_fields)]
struct Accepted {
    code: Code,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    object: Option<String>,
    /// Empty for the hub.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    cluster: String,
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

    /// Adds to what is accepted for one scenario. A finding is known by its code, its cluster and an object at fault.
    pub fn accept(&mut self, scenario: &str, code: Code, cluster: &str, object: Option<String>) {
        self.accepted.entry(scenario.into()).or_default().insert(Accepted { code, object, cluster: cluster.into() });
    }

    pub fn apply(&self, scenario: &mut Scenario) {
        scenario.options.judging.allow.extend(self.accepted.get(&scenario.name).into_iter().flatten().map(Accepted::allowance));
    }
}

impl Accepted {
    /// An allowance's object is a pattern, and without one it would cover its whole code. The empty one means "no object".
    fn allowance(&self) -> Allowance {
        let literal = globset::escape(&self.object.as_deref().unwrap_or_default().replace('\\', r"\\"));
        Allowance {
            code: self.code,
            object: Some(literal),
            cluster: Some(self.cluster.clone()),
            message: None,
            reason: REASON.into(),
        }
    }
}

/// The scenario without the baseline's entries for what it expects to find, which depends on the provider.
pub fn keeping_expected_findings(scenario: &Scenario, provider: Provider) -> Scenario {
    let mut scenario = scenario.clone();
    let expect = scenario.options.judging.expect.clone().unwrap_or_default();
    let expected = expect.select(&scenario.mode.name, scenario.versions.argocd.minor(), provider).findings;
    scenario
        .options
        .judging
        .allow
        .retain(|allowance| allowance.reason != REASON || !expected.iter().any(|code| code.overlaps(allowance.code)));
    scenario
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::id_matches;

    #[test]
    fn an_entry_stands_for_its_own_object_alone() {
        let pattern = |object: Option<&str>| {
            Accepted { code: Code::Drift, object: object.map(Into::into), cluster: String::new() }.allowance().object.unwrap()
        };
        assert_eq!(pattern(None), "");
        for (own, other) in [("Role/a/read-*", "Role/a/read-all"), ("Role/a/[xy]", "Role/a/x"), (r"Role/a/{x,y}\z", "Role/a/xz")]
        {
            assert!(id_matches(own, &pattern(Some(own))) && !id_matches(other, &pattern(Some(own))), "{own}");
        }
    }
}
