//! The Application that installs a subject.

use serde_json::{Value, json};

use crate::model::IN_CLUSTER;
use crate::scenario::Scenario;

/// The finalizer that makes deleting an Application delete what it manages.
pub const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";

pub fn root_application(scenario: &Scenario, project: &str, source: Value) -> Value {
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
        "metadata": {"name": scenario.release, "namespace": scenario.argocd_namespace()},
        "spec": {
            "project": project, "source": source,
            "destination": {"server": IN_CLUSTER, "namespace": scenario.namespace},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true}, "syncOptions": ["CreateNamespace=true"]},
        },
    })
}
