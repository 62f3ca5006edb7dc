//! Which Argo CD runs, and how it is set up.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::yaml::null_as_default;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[command(next_help_heading = "Argo CD")]
pub struct ArgoCdOptions {
    /// Argo CD versions to run: 3.4, 3.3, 3.1, 2.12, any other in full as 3.5.1, or the path of an argocd program [default: 3.4]
    #[arg(long = "argocd", value_name = "VERSION", value_delimiter = ',', env = "SYNCPROOF_ARGOCD")]
    #[serde(rename = "argocd", deserialize_with = "null_as_default")]
    pub versions: Vec<String>,
    /// The health check of child Applications: strict, upstream or a Lua file
    #[arg(long, value_name = "SCRIPT", env = "SYNCPROOF_GATE_SCRIPT")]
    pub gate_script: Option<String>,
    /// Name Argo CD as its operator would: namespace NAME, account NAME-argocd-application-controller
    #[arg(long = "argocd-instance", value_name = "NAME", env = "SYNCPROOF_ARGOCD_INSTANCE")]
    #[serde(rename = "argocdInstance")]
    pub instance: Option<String>,
    /// The namespace of Argo CD, where that is not the name of the instance
    #[arg(id = "argocd_namespace", long = "argocd-namespace", value_name = "NAMESPACE", env = "SYNCPROOF_ARGOCD_NAMESPACE")]
    #[serde(rename = "argocdNamespace")]
    pub namespace: Option<String>,
    /// The controller's rights: cluster-admin, operator, namespace-scoped or a YAML file
    #[arg(long, value_name = "PROFILE", env = "SYNCPROOF_RIGHTS")]
    pub rights: Option<String>,
    /// A file with the AppProject of the root Application
    #[arg(long, value_name = "FILE", env = "SYNCPROOF_PROJECT")]
    pub project: Option<PathBuf>,
    /// A YAML file of argocd-cm keys, or a whole ConfigMap
    #[arg(long = "argocd-cm", value_name = "FILE", env = "SYNCPROOF_ARGOCD_CM")]
    #[serde(rename = "argocdCm")]
    pub settings: Option<PathBuf>,
    /// A variable of the application controller, such as ARGOCD_SYNC_WAVE_DELAY=5
    #[arg(long, value_name = "NAME=VALUE", env = "SYNCPROOF_CONTROLLER_ENV")]
    #[serde(deserialize_with = "null_as_default")]
    pub controller_env: Vec<String>,
    /// Take the CRDs and argocd-cm from upstream's install manifest; @version@ is filled in
    #[arg(long = "argocd-manifests", value_name = "FILE|URL", env = "SYNCPROOF_ARGOCD_MANIFESTS")]
    #[serde(rename = "argocdManifests")]
    pub manifests: Option<String>,
    /// Stand in for child Applications with matching names
    #[arg(long = "stub-child", value_name = "GLOB", value_delimiter = ',', env = "SYNCPROOF_STUB_CHILD")]
    #[serde(deserialize_with = "null_as_default")]
    pub stub_children: Vec<String>,
}

impl ArgoCdOptions {
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().or(self.instance.as_deref()).unwrap_or("argocd")
    }
}
