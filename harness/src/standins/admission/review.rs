//! Decides one request.

use serde_json::{Value, json};

use super::{PROBE, Reviewer};
use crate::error::Result;
use crate::model::openshift::{SCC, route};
use crate::model::{Json, scc};

pub enum Verdict {
    /// With the object as it is to be stored, if that may differ.
    Admitted(Option<Value>),
    Refused {
        code: u16,
        message: String,
    },
}

/// In the API server's own form, so that it is classified like any other invalid object.
fn unless_invalid(request: &Value, complaints: &[String], stored: Option<Value>) -> Verdict {
    let all = match complaints {
        [] => return Verdict::Admitted(stored),
        [only] => only.clone(),
        several => format!("[{}]", several.join(", ")),
    };
    let (kind, group, name) = (request.text("/kind/kind"), request.text("/kind/group"), request.text("/object/metadata/name"));
    Verdict::Refused { code: 422, message: format!("{kind}.{group} {name:?} is invalid: {all}") }
}

impl Reviewer {
    pub(super) async fn review(&self, request: &Value, may_mutate: bool) -> Result<Verdict> {
        let (written, old) = (&request["object"], Some(&request["oldObject"]).filter(|old| !old.is_null()));
        Ok(match (request.text("/kind/kind"), may_mutate) {
            ("Pod", _) => self.review_pod(request, may_mutate).await?,
            ("Secret", _) if let Some(clusters) = &self.clusters => {
                Verdict::Admitted(clusters.redirect(&self.api, written, request.is_true("/dryRun")).await?)
            }
            (SCC, true) => Verdict::Admitted(Some(scc::with_defaults(written))),
            (SCC, false) => unless_invalid(request, &scc::invalid(written), None),
            // The schema says what is wrong with one that has no spec.
            (route::KIND, true) if !written["spec"].is_object() => Verdict::Admitted(None),
            (route::KIND, true) => {
                let mut complaints = Vec::new();
                if let Some((verb, complaint)) = route::needs_custom_host(written, old) {
                    let attributes = json!({
                        "verb": verb, "group": route::GROUP, "resource": "routes", "subresource": "custom-host", "namespace": request["namespace"],
                    });
                    complaints.extend((!self.may(&request["userInfo"], &attributes).await?).then_some(complaint));
                }
                unless_invalid(request, &complaints, Some(route::stored(written, old)))
            }
            (route::KIND, false) => unless_invalid(request, &route::invalid(written, old), None),
            _ => Verdict::Refused { code: 400, message: PROBE.into() },
        })
    }

    /// `user` has a `username` and `groups`.
    pub(super) async fn may(&self, user: &Value, attributes: &Value) -> Result<bool> {
        self.api.may(user.text("/username"), &user.texts("/groups").map(Into::into).collect::<Vec<_>>(), attributes).await
    }
}
