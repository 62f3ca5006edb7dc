//! OpenShift's SecurityContextConstraints: which one admits a pod, what it sets on it, and the words of a refusal.
//!
//! The behaviour is that of `pkg/securitycontextconstraints` in openshift/apiserver-library-go, at `a8019f39f`.

mod admission;
mod advice;
mod assign;
mod catalog;
mod check;
mod constraint;
mod namespace;
#[cfg(test)]
mod oracle;
mod order;
mod pod;
mod provider;
mod seccomp;
#[cfg(test)]
mod tests;
mod validity;
mod violation;
mod volumes;

pub use admission::{Decision, Request, admit, validate};
pub use advice::{least_grant, objections};
pub use catalog::{defaults, schema};
pub use constraint::with_defaults;
pub use validity::invalid;
pub use violation::Objection;
