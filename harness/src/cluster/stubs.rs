//! The definitions of OpenShift's APIs.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::ClusterSpec;
use crate::argocd::definition;
use crate::model::{Object, RBAC, STUBS, Stub, is_stubbed_group, openshift::SCC, openshift::olm, openshift::route, scc};

static SCHEMAS: LazyLock<Value> = LazyLock::new(|| crate::data::parsed("openshift/schemas.yaml"));

pub fn definitions(spec: &ClusterSpec<'_>) -> Vec<Object> {
    // A spoke has only its claims of all that ACM defines.
    let is_here = |stub: &&Stub| spec.spoke.is_none() || is_stubbed_group(stub.group()) || stub.kind == "ClusterClaim";
    let all = Stub::all(&spec.scenario.mode.stand_ins).filter(is_here);
    // A chart may ask for a group only to learn that this is OpenShift.
    let is_wanted = |stub: &&Stub| {
        let has_common_kind = all.clone().any(|other| !other.rare && other.group() == stub.group());
        !stub.rare || spec.may_mention(stub.group()) && (!has_common_kind || spec.may_mention(&stub.kind))
    };
    let define = |stub: &Stub| {
        let mut crd = definition(stub.group(), &stub.versions(), &stub.kind, &stub.plural, !stub.cluster);
        let schema = if stub.kind == SCC { scc::schema() } else { SCHEMAS[&stub.kind].clone() };
        if stub.is_attended(&spec.scenario.mode.stand_ins) && !schema.is_null() {
            let versions = crd["spec"]["versions"].as_array_mut().into_iter().flatten();
            versions.for_each(|version| version["schema"]["openAPIV3Schema"] = schema.clone());
        }
        crd.into()
    };
    all.clone().filter(is_wanted).map(define).collect()
}

/// They widen `edit` and `view`, and through those `admin`, as OpenShift's own are wider than Kubernetes'.
pub fn roles() -> [Value; 2] {
    let rule =
        |group: &str, resource: &str, verbs: &[&str]| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
    let writes = STUBS.iter().filter(|stub| stub.admin).map(|stub| rule(stub.group(), &stub.plural, &["*"]));
    let seen = STUBS.iter().filter(|stub| stub.admin || stub.group() == olm::GROUP);
    let edit = writes.chain([rule(route::GROUP, "routes/custom-host", &["create"])]).collect();
    let view = seen.map(|stub| rule(stub.group(), &stub.plural, &["get", "list", "watch"])).collect();
    [("edit", edit), ("view", view)].map(|(role, rules): (&str, Vec<_>)| {
        let labels = json!({format!("rbac.authorization.k8s.io/aggregate-to-{role}"): "true"});
        let metadata = json!({"name": format!("openshift-stubs-{role}"), "labels": labels});
        json!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": metadata, "rules": rules})
    })
}
