//! A root Policy's status, which is all that Argo CD's health check reads.

use serde::Serialize;
use serde_json::{Value, json};

use super::placement::{Binding, bindings};
use crate::model::{Object, Store};

/// The worst comes last, so `max` sums several up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Compliance {
    Compliant,
    /// Not evaluated, which the status shows by leaving the field out.
    Unknown,
    Pending,
    NonCompliant,
}

/// The whole status: replace the old one with it. A Policy that no binding names gets `{}`, and so stays Progressing.
pub fn status(hub: &Store, policy: &Object, per_cluster: &[(String, Compliance)]) -> Value {
    let mut status = json!({});
    let bound = bindings(hub, policy);
    let placements: Vec<_> = bound.iter().filter(|binding| !binding.is_restricted()).map(placement).collect();
    if !placements.is_empty() {
        status["placement"] = placements.into();
    }
    let mut sorted = per_cluster.to_vec();
    sorted.sort();
    if let Some(worst) = sorted.iter().map(|(_, compliance)| *compliance).max() {
        let entry = |(name, compliance): (String, _)| with(json!({"clustername": name, "clusternamespace": name}), compliance);
        status["status"] = sorted.into_iter().map(entry).collect();
        status = with(status, worst);
    }
    status
}

fn with(mut entry: Value, compliance: Compliance) -> Value {
    if compliance != Compliance::Unknown {
        entry["compliant"] = json!(compliance);
    }
    entry
}

fn placement(binding: &Binding) -> Value {
    let mut entry = json!({"placementBinding": binding.object.name()});
    if let Some(placement) = binding.placement {
        entry[if placement.kind() == "Placement" { "placement" } else { "placementRule" }] = placement.name().into();
    }
    if let Some(set) = binding.set {
        entry["policySet"] = set.name().into();
    }
    entry
}
