//! The conditions that Argo CD's health checks read.

use serde_json::{Value, json};

use crate::model::secrets::{Order, Role};
use crate::model::{Json, Key};

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// With the keys that were written.
    Ready(Vec<String>),
    Awaits {
        key: Key,
        exists: bool,
    },
    Failed(String),
}

/// The conditions that tell the outcome, unless the object has them.
pub fn update(order: Order, outcome: &Outcome) -> Option<Vec<Value>> {
    let (success, failure) = match order.role {
        Role::Ingress | Role::Generator => return None,
        Role::Store => ("Valid", "InvalidProviderConfig"),
        Role::ExternalSecret | Role::Spreader | Role::SealedSecret => ("SecretSynced", "SecretSyncedError"),
        Role::PushSecret => ("Synced", "Errored"),
        Role::Issuer => ("IsReady", "ErrGetKeyPair"),
        Role::Certificate => ("Ready", "DoesNotExist"),
    };
    let (status, reason, message) = match outcome {
        Outcome::Ready(_) => ("True", success, "syncproof stands in for its operator".into()),
        Outcome::Awaits { key, exists: true } => ("False", failure, format!("{key} is not ready")),
        Outcome::Awaits { key, exists: false } => ("False", failure, format!("{key} does not exist")),
        Outcome::Failed(why) => ("False", failure, why.clone()),
    };
    let condition = |kind, status| json!({"type": kind, "status": status, "reason": reason, "message": message});
    let mut wanted = vec![condition(order.condition(), status)];
    // cert-manager waits for an issuer without end, and Argo CD calls that Progressing.
    if order.role == Role::Certificate && matches!(outcome, Outcome::Awaits { .. }) {
        wanted.push(condition("Issuing", "True"));
    }
    // The history may hide a word of a message, so such a message is taken to be the same.
    let is_told = |(old, new): (&Value, &Value)| {
        old["type"] == new["type"]
            && old["status"] == new["status"]
            && (old["message"] == message || old.text("/message").contains("hidden"))
    };
    let present = order.object.list("/status/conditions");
    (present.len() != wanted.len() || !present.iter().zip(&wanted).all(is_told)).then_some(wanted)
}
