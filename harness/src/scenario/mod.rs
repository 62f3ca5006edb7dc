//! One test case: a subject, its values, a mode, two versions, and steps.

mod host;
mod mode;
mod options;
pub mod root;
mod subject;

use std::time::Duration;

pub use host::{Audit, Host, HostArgoCd};
pub use mode::{Mode, Rights};
pub use options::{Options, Simulation, SubjectOptions};
pub use subject::{Layout, Subject};

use crate::model::{Key, Step, glob};
use crate::pins::Versions;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: String,
    pub subject: Subject,
    /// The version that is installed first, when the scenario upgrades.
    pub previous: Option<Subject>,
    pub mode: Mode,
    pub versions: Versions,
    pub steps: Vec<Step>,
    pub namespace: String,
    pub release: String,
    pub options: Options,
    /// A command that runs this scenario alone.
    pub rerun: String,
    pub left_out: LeftOut,
    /// Set once it has been fitted to a cluster of the user's own.
    pub host: Option<Host>,
    /// In the trial of a patch, the mended files.
    pub overlay: Option<std::sync::Arc<crate::workspace::mending::Overlay>>,
}

/// What a run does without, because a change does not reach it.
#[derive(Clone, Debug, Default)]
pub struct LeftOut {
    pub children: Vec<String>,
    /// Those of them that a judged parent creates.
    pub expected: Vec<Key>,
    /// Aliases that the whole tree is known to read, though perhaps only for those children.
    pub aliases: Vec<String>,
}

impl Scenario {
    pub fn timeout(&self) -> Duration {
        self.options.judging.timeout.map_or(DEFAULT_TIMEOUT, |span| span.0)
    }

    /// The index of the `resync` that the default steps take where a second sync could matter.
    pub fn implied_resync(&self) -> Option<usize> {
        self.steps.iter().position(|step| *step == Step::Resync).filter(|_| self.options.implies_resync())
    }

    pub fn argocd_namespace(&self) -> &str {
        self.options.argocd.namespace()
    }

    /// The Argo CD that the user's cluster already had, if the scenario uses it.
    pub fn resident_argocd(&self) -> Option<&HostArgoCd> {
        self.host.as_ref()?.argocd.as_ref()
    }

    pub fn argocd_version(&self) -> &str {
        self.resident_argocd().map_or(&self.versions.argocd.version, |resident| &resident.version)
    }

    pub fn kubernetes_version(&self) -> &str {
        self.host.as_ref().map_or(&self.versions.kubernetes.version, |host| &host.kubernetes)
    }

    pub fn has_audit_log(&self) -> bool {
        self.host.as_ref().is_none_or(|host| matches!(host.audit, Audit::Log(_)))
    }

    pub fn controller_account(&self) -> String {
        match &self.options.argocd.instance {
            _ if let Some(resident) = self.resident_argocd() => resident.account.clone(),
            Some(instance) => format!("{instance}-argocd-application-controller"),
            None => "argocd-application-controller".into(),
        }
    }

    pub fn controller_user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.argocd_namespace(), self.controller_account())
    }
}

/// Whether a step's `object` could match a Secret: by its kind, by a wildcard, or as a bare name, which any kind may have.
pub fn may_name_secret(object: &str) -> bool {
    match object.split_once('/') {
        Some((kind, _)) => glob(kind, "Secret"),
        // Kinds have capitals, and the names of Secrets cannot.
        None => object == "Secret" || !object.contains(char::is_uppercase),
    }
}
