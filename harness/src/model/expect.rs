//! Verdicts and finding codes, and what a suite says about them in advance.

use std::{fmt, str::FromStr};

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    Forbidden,
    Deadlock,
    Timeout,
    RenderError,
    SyncFailed,
    Unhealthy,
    WebhookUnavailable,
    ImmutableField,
    Drift,
    SharedResource,
    GateViolated,
    ImageNotMirrored,
    Egress,
    EditReverted,
    DeleteStuck,
    AssertionFailed,
    NotApplied,
    DataLoss,
    PodRefused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Kind,
    Local,
    Existing,
}

macro_rules! display_as_written {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                self.to_possible_value().map_or(Ok(()), |value| out.pad(value.get_name()))
            }
        }
    )*};
}
display_as_written!(Code, Verdict, Provider);

/// What a scenario should find. Without it, a pass is expected.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Expect {
    /// Exactly these codes, no more and no fewer.
    #[serde(deserialize_with = "crate::yaml::null_as_default")]
    pub findings: Vec<Code>,
    /// `fail` when findings are listed, else `pass`.
    pub verdict: Option<Verdict>,
    /// Whether every step must reach convergence, or one must not.
    pub converges: Option<bool>,
    /// Texts that must each appear in a finding, its advice, a reason, a note or what is not covered.
    #[serde(deserialize_with = "crate::yaml::null_as_default")]
    pub mentions: Vec<String>,
    /// Whether the advice must pass when tried; needs `verifyAdvice`.
    pub advice_passes: Option<bool>,
    /// Exceptions. The first one whose conditions hold replaces the keys above.
    #[serde(deserialize_with = "crate::yaml::null_as_default")]
    pub except: Vec<Expect>,
    /// Condition of an exception: one of these modes.
    #[serde(deserialize_with = "crate::yaml::null_as_default")]
    pub modes: Vec<String>,
    /// Condition of an exception: one of these Argo CD versions.
    #[serde(deserialize_with = "crate::yaml::null_as_default")]
    pub argocd: Vec<String>,
    /// Condition of an exception: this provider.
    pub provider: Option<Provider>,
}

impl Expect {
    pub fn select(&self, mode: &str, argocd: &str, provider: Provider) -> Expect {
        let parts = |mode: &str| mode.split('+').map(str::to_owned).collect::<std::collections::BTreeSet<_>>();
        let among =
            |listed: &[String], actual: &str| listed.is_empty() || listed.iter().any(|entry| parts(entry) == parts(actual));
        let applies = |case: &&Expect| {
            among(&case.modes, mode) && among(&case.argocd, argocd) && case.provider.is_none_or(|only| only == provider)
        };
        Expect { except: Vec::new(), ..self.except.iter().find(applies).unwrap_or(self).clone() }
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict.unwrap_or(if self.findings.is_empty() { Verdict::Pass } else { Verdict::Fail })
    }
}

/// Turns matching findings into notes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    pub code: Code,
    /// `Kind/namespace/name`, `Kind/name` or a name; `*` is a wildcard.
    #[serde(default)]
    pub object: Option<String>,
    /// The spoke that the finding is on, or `""` for the hub. Without this, any cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// A regular expression that the finding's message must match.
    #[serde(default)]
    pub message: Option<String>,
    pub reason: String,
}

impl FromStr for Allowance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (code, object) = text.split_once(':').map_or((text, None), |(code, object)| (code, Some(object.into())));
        let codes = || Code::value_variants().iter().map(Code::to_string).collect::<Vec<_>>().join(", ");
        let code =
            <Code as ValueEnum>::from_str(code, false).map_err(|_| format!("unknown finding code; choose from {}", codes()))?;
        Ok(Self { code, object, cluster: None, message: None, reason: "allowed on the command line".into() })
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.code)?;
        self.object.iter().try_for_each(|object| write!(out, ":{object}"))
    }
}

impl Code {
    /// Whether one finding can answer to both, because the newer code took it over from the older.
    pub fn overlaps(self, other: Self) -> bool {
        let moved = [(Self::Unhealthy, Self::PodRefused), (Self::AssertionFailed, Self::DataLoss)];
        self == other || moved.contains(&(self, other)) || moved.contains(&(other, self))
    }
}
