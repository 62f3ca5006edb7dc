//! The flags that say where scenarios run.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;

use crate::cluster::Lender;
use crate::error::{Error, Result};
use crate::scenario::Audit;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ProviderChoice {
    /// kind when Docker answers, else local
    Auto,
    /// A kind cluster, where pods really run
    Kind,
    /// The control plane as child processes, with simulated pods
    Local,
    /// A disposable cluster of your own, named by --kubeconfig
    Existing,
}

#[derive(clap::Args)]
pub struct NamedCluster {
    /// The cluster for --provider existing; neither KUBECONFIG nor ~/.kube/config is ever taken
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_KUBECONFIG")]
    kubeconfig: Option<PathBuf>,
    /// A context of that file [default: its current one]
    #[arg(long, value_name = "NAME", requires = "kubeconfig", env = "SYNCPROOF_CONTEXT")]
    context: Option<String>,
}

impl NamedCluster {
    pub async fn open(&self, audit: Audit) -> Result<Option<Lender>> {
        let Some(file) = &self.kubeconfig else { return Ok(None) };
        Lender::open(file, self.context.as_deref(), audit).await.map(Some)
    }
}

#[derive(clap::Args)]
pub struct ProviderFlags {
    /// Where to run
    #[arg(long = "provider", id = "provider", value_enum, default_value = "auto", env = "SYNCPROOF_PROVIDER")]
    pub choice: ProviderChoice,
    #[command(flatten)]
    cluster: NamedCluster,
    /// A file to which that cluster's audit log is being written
    #[arg(long, value_name = "FILE", requires = "kubeconfig", env = "SYNCPROOF_AUDIT_LOG")]
    audit_log: Option<PathBuf>,
    /// Assume what only that cluster's audit log could show; otherwise it is unknown
    #[arg(long, env = "SYNCPROOF_WITHOUT_AUDIT_LOG", value_parser = BoolishValueParser::new())]
    without_audit_log: bool,
}

impl ProviderFlags {
    /// The user's cluster, if that is the choice.
    pub async fn lender(&self) -> Result<Option<Lender>> {
        let audit = match (&self.audit_log, self.without_audit_log) {
            (Some(_), true) => return Err(Error::input("give --audit-log or --without-audit-log, and not both")),
            (Some(path), _) if !path.is_file() => return Err(Error::input(format!("--audit-log {} is no file", path.display()))),
            (Some(path), _) => Audit::Log(path.clone()),
            (None, true) => Audit::Waived,
            (None, false) => Audit::Missing,
        };
        match (self.choice == ProviderChoice::Existing, self.cluster.kubeconfig.is_some()) {
            (true, false) => {
                Err(Error::input("--provider existing needs --kubeconfig FILE; the default kubeconfig is never taken"))
            }
            (false, true) => Err(Error::input("--kubeconfig is only for --provider existing")),
            (false, false) if audit == Audit::Waived => Err(Error::input("--without-audit-log is only for --provider existing")),
            _ => self.cluster.open(audit).await,
        }
    }
}
