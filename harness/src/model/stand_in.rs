//! The parts of a fuller cluster that the harness can play, as a report names them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The provisioner of the storage classes whose claims the harness serves.
pub const PROVISIONER: &str = "syncproof.test/host-path";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Node,
    Storage,
    Addresses,
    Webhook,
    AggregatedApi,
    Operator,
    Program,
    Scc,
    Routes,
    ServiceCa,
    PullSecrets,
    FreshCluster,
    Olm,
    MirrorSets,
    Acm,
    ExternalSecrets,
    SealedSecrets,
    CertManager,
    SecretKeys,
}

impl Part {
    /// Those that the OpenShift modes have, unless a mode file turns one off.
    pub const OPENSHIFT: [Self; 7] =
        [Self::Scc, Self::Routes, Self::ServiceCa, Self::PullSecrets, Self::FreshCluster, Self::Olm, Self::MirrorSets];

    /// The operators that make Secrets. Each is on wherever its kinds are defined, unless a mode file turns it off.
    pub const SECRETS: [Self; 3] = [Self::ExternalSecrets, Self::SealedSecrets, Self::CertManager];

    pub fn makes_secrets(self) -> bool {
        Self::SECRETS.contains(&self)
    }

    /// As a mode file and a report spell it.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }

    /// What is taken on trust about the objects that follow.
    pub fn assumption(self) -> &'static str {
        match self {
            Self::Node => "their containers start and stay up",
            Self::Storage => "a provisioner gives these claims a volume",
            Self::Addresses => "a load balancer gives these an address",
            Self::Webhook => "webhooks that did not run admit these unchanged",
            Self::AggregatedApi => "servers that did not run make these available",
            Self::Operator => "operators that did not run make these healthy",
            Self::Program => "Jobs that did not run create these",
            Self::Scc => "OpenShift admits the pods of these as our model of its SecurityContextConstraints did",
            Self::Routes => "OpenShift's default router treats these as our model did",
            Self::ServiceCa => "OpenShift writes certificates into these",
            Self::PullSecrets => "OpenShift adds its registry's pull secret to these",
            Self::FreshCluster => "a new OpenShift cluster has these",
            Self::Olm => "the catalog has the packages, and OLM installs working operators for these",
            Self::MirrorSets => "OpenShift's nodes pull through these",
            Self::Acm => "ACM enforces these as our model of it did",
            Self::ExternalSecrets => "the stores can be reached and hold what these name, for which dummy values stood in",
            Self::SealedSecrets => "the cluster has the key that unseals these, for whose values dummies stood in",
            Self::CertManager => "cert-manager's issuers work, and it serves these",
            Self::SecretKeys => "these have the keys that pods ask for, which their manifests do not name",
        }
    }
}
