//! What the stand-ins for OpenShift and the judge must agree on.

pub mod mirrors;
pub mod olm;
pub mod route;

pub const SECURITY: &str = "security.openshift.io";
pub const SCC: &str = "SecurityContextConstraints";
/// On a pod: the constraint that admitted it.
pub const ADMITTED_BY: &str = "openshift.io/scc";
/// The ConfigMap that every namespace gets.
pub const SERVICE_CA_MAP: &str = "openshift-service-ca.crt";
pub const APPS_DOMAIN: &str = "apps.syncproof.test";

/// The release of OpenShift 4 that has this Kubernetes.
pub fn minor_release(kubernetes: &str) -> u32 {
    kubernetes.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok()).unwrap_or_default().saturating_sub(13)
}
