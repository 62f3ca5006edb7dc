//! The things that a scenario does, in order.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Span;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Step {
    /// Create the root Application and wait until it converges.
    Install,
    /// Render again from scratch, hold, and look for drift.
    Settle,
    /// Sync unchanged content again, hooks included.
    Resync,
    /// Move from the `upgradeFrom` version to the subject.
    Upgrade,
    /// End every running sync. The steps before it are allowed to get stuck.
    Terminate,
    /// Delete the root with all that it manages.
    Delete,
    /// Change a live object as an administrator.
    Edit(Edit),
    /// Apply a file or folder of manifests as an administrator.
    Apply(PathBuf),
    /// Check objects against the history.
    Assert(Assertion),
    /// Replace the charts that the mirror serves as `@charts@`.
    Mirror(Vec<PathBuf>),
    /// Run a shell command with the cluster's `KUBECONFIG`. It must exit with 0.
    Run(Script),
    /// Run the test hooks, as `helm test` does.
    HelmTest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "a command as text, in quotes if YAML would take it for something else")]
pub enum Script {
    Plain(String),
    InFolder { command: String, folder: PathBuf },
}

impl Script {
    pub fn command(&self) -> &str {
        let (Self::Plain(command) | Self::InFolder { command, .. }) = self;
        command
    }

    pub fn folder(&self) -> &Path {
        if let Self::InFolder { folder, .. } = self { folder } else { Path::new(".") }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// `Kind/namespace/name`, or `Kind/name` where that is unique.
    pub object: String,
    /// A JSON merge patch.
    pub patch: Value,
    #[serde(default)]
    pub expect: EditOutcome,
    /// How long the edit must last. The default is 5s.
    #[serde(default)]
    pub hold: Option<Span>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EditOutcome {
    #[default]
    Survives,
    Healed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Assertion {
    /// A named object matches now, or comes to match within the time bound.
    Eventually(Pattern),
    /// Every version of every named object so far has matched.
    Always(Pattern),
    /// No version of any named object so far has matched.
    Never(Pattern),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    /// `Kind/namespace/name` or `Kind/name`; `*` is a wildcard.
    pub object: String,
    /// Fields that the object has. Others are ignored.
    #[serde(default)]
    pub has: Value,
    /// A CEL expression over `object`.
    #[serde(default, rename = "where")]
    pub condition: Option<String>,
}

impl Assertion {
    pub fn pattern(&self) -> &Pattern {
        let (Self::Eventually(pattern) | Self::Always(pattern) | Self::Never(pattern)) = self;
        pattern
    }
}

impl Step {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Install => "install",
            Self::Settle => "settle",
            Self::Resync => "resync",
            Self::Upgrade => "upgrade",
            Self::Terminate => "terminate",
            Self::Delete => "delete",
            Self::Edit(_) => "edit",
            Self::Apply(_) => "apply",
            Self::Assert(_) => "assert",
            Self::Mirror(_) => "mirror",
            Self::Run(_) => "run",
            Self::HelmTest => "helmTest",
        }
    }

    /// Whether the step leaves what Argo CD should sync as it was.
    pub fn is_between_syncs(&self) -> bool {
        matches!(self, Self::Settle | Self::Edit(_) | Self::Apply(_) | Self::Assert(_) | Self::Run(_) | Self::HelmTest)
    }

    /// Whether the step is over only when every Application has converged.
    pub fn converges(&self) -> bool {
        matches!(self, Self::Install | Self::Settle | Self::Resync | Self::Upgrade)
    }
}
