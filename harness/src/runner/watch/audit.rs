//! Follows the API server's audit log.

use serde_json::Value;
use tokio::{io::AsyncBufReadExt, sync::mpsc};

use super::Observation;
use crate::cluster::{Api, AuditLog, MARKER_PATH};
use crate::error::{Attempt, Result};
use crate::history::Request;
use crate::model::{Json, Key};

pub async fn follow(api: &Api, audit: AuditLog, sender: &mpsc::Sender<Observation>) -> Result<()> {
    let mut lines = audit.lines();
    while let Some(line) = lines.next_line().await.attempt("read it")? {
        let event: Value = serde_json::from_str(&line).attempt("parse it")?;
        let marker = event.text("/requestURI").strip_prefix(MARKER_PATH).map(|marker| Observation::Marker(marker.into()));
        if let Some(observation) =
            marker.or_else(|| request(&event, |group, plural| api.kind_of(group, plural)).map(Observation::Request))
        {
            sender.send(observation).await.attempt("deliver it")?;
        }
    }
    Ok(())
}

fn request(event: &Value, kind_of: impl Fn(&str, &str) -> Option<String>) -> Option<Request> {
    let (target, verb, code) = (&event["objectRef"], event.text("/verb"), event.number("/responseStatus/code")? as u16);
    let (group, plural, subresource) = (target.text("/apiGroup"), target.text("/resource"), target.text("/subresource"));
    let user = event.text("/user/username");
    let is_routine = matches!(plural, "events" | "leases" | "endpoints" | "endpointslices")
        || subresource == "status"
        || plural.ends_with("reviews");
    let is_write = matches!(verb, "create" | "update" | "patch" | "delete" | "deletecollection")
        && !is_routine
        && !event.text("/requestURI").contains("dryRun");
    // Kubernetes' own controllers matter only when they are turned away. Nothing else shows that of the garbage collector.
    let is_turned_away = code >= 400 && event.text("/responseStatus/message").contains("webhook");
    if code != 403 && (!is_write || user.starts_with("system:serviceaccount:kube-system:") && !is_turned_away) {
        return None;
    }
    let kind = kind_of(group, plural).unwrap_or_else(|| plural.into());
    // A Namespace is logged as being inside itself.
    let namespace = if kind == "Namespace" { "" } else { target.text("/namespace") };
    // A refused create is logged before its body is read, so with no name.
    let name = [target.text("/name"), event.text("/responseStatus/details/name")].into_iter().find(|name| !name.is_empty());
    Some(Request {
        user: user.into(),
        verb: verb.into(),
        object: Key::new(group, &kind, namespace, name.unwrap_or_default()),
        resource: match (plural, subresource) {
            ("", _) => event.text("/requestURI").split('?').next()?.into(),
            (_, "") => plural.into(),
            _ => format!("{plural}/{subresource}"),
        },
        code,
        client: event.text("/userAgent").split('/').next()?.into(),
        denied: event["annotations"]["authorization.k8s.io/decision"] == "forbid",
        message: event.text("/responseStatus/message").into(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn deleting_a_collection_is_a_write_unless_kubernetes_itself_does_it() {
        let by = |account: &str, verb: &str| {
            let event = json!({
                "verb": verb, "user": {"username": format!("system:serviceaccount:{account}")},
                "objectRef": {"resource": "secrets", "namespace": "shop"}, "responseStatus": {"code": 200},
            });
            request(&event, |_, _| Some("Secret".into())).map(|request| request.object)
        };
        assert_eq!(by("shop:cleaner", "deletecollection"), Some(Key::new("", "Secret", "shop", "")));
        assert_eq!(by("shop:cleaner", "list"), None);
        assert_eq!(by("kube-system:namespace-controller", "deletecollection"), None);
    }
}
