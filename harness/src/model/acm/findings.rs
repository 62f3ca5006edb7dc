//! Why a Policy is not Compliant. ACM says that in copies of the Policy on each cluster; the stand-in says it in the one status.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const FIELD: &str = "standIn";

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    /// What ACM would report too.
    pub violations: Vec<String>,
    /// What hinges on more than is modelled.
    pub doubts: Vec<String>,
}

impl Findings {
    pub fn of(policy: &Value) -> Self {
        Self::deserialize(&policy["status"][FIELD]).unwrap_or_default()
    }

    pub fn write_into(&self, status: &mut Value) {
        if *self != Self::default() {
            status[FIELD] = json!(self);
        }
    }
}
