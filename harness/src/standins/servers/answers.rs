//! The least that a webhook and an aggregated API can say.

use serde_json::{Value, json};

use crate::model::{Json, Key, Part};

/// The answer, and whom it is for. `None` where only the real program could know, as for a conversion.
pub fn to(path: &str, body: &Value) -> Option<(Part, Key, Value)> {
    if body["kind"] == "AdmissionReview" {
        let request = &body["request"];
        let name =
            [request.text("/name"), request.text("/object/metadata/generateName")].into_iter().find(|name| !name.is_empty());
        let (group, kind) = (request.text("/kind/group"), request.text("/kind/kind"));
        let namespace = if kind == "Namespace" { "" } else { request.text("/namespace") };
        let response = json!({"uid": request["uid"], "allowed": true});
        let answer = json!({"apiVersion": body["apiVersion"], "kind": body["kind"], "response": response});
        return Some((Part::Webhook, Key::new(group, kind, namespace, name.unwrap_or_default()), answer));
    }
    let ["", "apis", group, version] = path.split('/').collect::<Vec<_>>()[..] else { return None };
    // Clients take an empty list for a broken server. With no verbs, nobody asks for this resource.
    let resource = json!({"name": "standins", "singularName": "standin", "kind": "StandIn", "namespaced": false, "verbs": []});
    let list = json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": format!("{group}/{version}"), "resources": [resource]});
    Some((Part::AggregatedApi, Key::new("apiregistration.k8s.io", "APIService", "", &format!("{version}.{group}")), list))
}
