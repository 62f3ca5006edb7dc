//! Gathers what SecurityContextConstraints are judged by: the namespace, the constraints, and who may use which.

use std::cell::OnceCell;
use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Reviewer, review::Verdict};
use crate::error::{Attempt, Result};
use crate::model::openshift::{SECURITY, minor_release};
use crate::model::scc::{self, Decision};
use crate::model::{Json, Key, Object, RBAC, workload};
use crate::standins::openshift::RANGES_MANAGER;

/// Those that every account may use.
const FOR_ALL: [&str; 2] = ["restricted-v2", "restricted-v3"];
const SINCE_4_20: [&str; 2] = ["restricted-v3", "nested-container"];

/// The default constraints, the role that lets one use each, and the bindings that everybody has.
pub fn defaults(kubernetes: &str) -> Vec<Value> {
    let is_released =
        |constraint: &Value| minor_release(kubernetes) >= 20 || !SINCE_4_20.contains(&constraint.text("/metadata/name"));
    let with_rights = |constraint: Value| {
        let (name, version) = (constraint.text("/metadata/name"), format!("{RBAC}/v1"));
        let metadata = json!({"name": format!("system:openshift:scc:{name}")});
        let rule = json!({"apiGroups": [SECURITY], "resources": ["securitycontextconstraints"], "resourceNames": [name], "verbs": ["use"]});
        let role = json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]});
        let binding = FOR_ALL.contains(&name).then(|| {
            json!({
                "apiVersion": version, "kind": "ClusterRoleBinding", "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": metadata["name"]},
                "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": "system:authenticated"}],
            })
        });
        [Some(role), binding, Some(constraint)].into_iter().flatten()
    };
    scc::defaults().into_iter().filter(is_released).flat_map(with_rights).collect()
}

/// The pod's account, and its creator.
fn users(request: &Value) -> Vec<Value> {
    let (pod, creator) = (Object::from(request["object"].clone()), &request["userInfo"]);
    let (namespace, account) = (request.text("/namespace"), workload::account(&pod).unwrap_or_default());
    let own = json!({"username": format!("system:serviceaccount:{namespace}:{}", account.name), "groups": workload::groups_in(namespace)});
    // OpenShift's controllers may use no constraint of their own. Ours may run as the administrator, and so do our trial pods.
    let is_for_a_controller =
        !creator.text("/username").starts_with("system:serviceaccount:") && (pod.owner().is_some() || request.is_true("/dryRun"));
    std::iter::once(own).chain((!is_for_a_controller).then(|| creator.clone())).collect()
}

impl Reviewer {
    pub(super) async fn review_pod(&self, request: &Value, may_mutate: bool) -> Result<Verdict> {
        let mut pod = request["object"].clone();
        pod["metadata"]["namespace"] = request["namespace"].clone();
        if Object::from(pod).owner().is_some_and(|owner| self.api.spares(&owner)) {
            return Ok(Verdict::Admitted(None));
        }
        let listing = self.api.try_get("/apis/security.openshift.io/v1/securitycontextconstraints");
        let (namespace, constraints) = tokio::try_join!(self.namespace(request.text("/namespace")), listing)?;
        let (constraints, users) = (constraints.attempt("list the constraints")?, users(request));
        let mut answers = HashMap::new();
        // Most pods are decided by the first constraints, so a right is asked about only when the decision comes to it.
        let decision = loop {
            let (decision, open) = decide(&request["object"], &namespace, constraints.list("/items"), &answers, may_mutate);
            let Some(constraint) = open else { break decision };
            answers
                .insert(constraint.text("/metadata/name").to_owned(), self.may_use(&users, &constraint, namespace.name()).await?);
        };
        Ok(match decision {
            Decision::Admitted { pod, .. } if may_mutate => Verdict::Admitted(Some(pod)),
            Decision::Admitted { .. } | Decision::Ignored => Verdict::Admitted(None),
            Decision::Refused(why) => {
                let names = ["/object/metadata/name", "/object/metadata/generateName"].map(|pointer| request.text(pointer));
                let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or_default();
                Verdict::Refused { code: 403, message: format!("pods {name:?} is forbidden: {why}") }
            }
        })
    }

    /// OpenShift's admission waits for a new namespace to get its ranges. This gives them.
    async fn namespace(&self, name: &str) -> Result<Object> {
        let key = Key::new("", "Namespace", "", name);
        let mut namespace = self.api.get(&key).await?;
        if let Some(patch) = self.ranges.patch_for(&namespace) {
            if self.api.spares(&key) {
                let mut unwritten = namespace.into_value();
                json_patch::merge(&mut unwritten, &patch);
                return Ok(unwritten.into());
            }
            // If a policy of the subject's refuses that, admission says what is missing.
            namespace = self.api.as_manager(RANGES_MANAGER).try_patch(&key, "", &patch).await?.unwrap_or(namespace);
        }
        Ok(namespace)
    }

    async fn may_use(&self, users: &[Value], constraint: &Value, namespace: &str) -> Result<bool> {
        let name = constraint.text("/metadata/name");
        let attributes = json!({"verb": "use", "group": SECURITY, "resource": "securitycontextconstraints", "name": name, "namespace": namespace});
        for user in users {
            let is_listed = constraint.list("/users").contains(&user["username"])
                || user.list("/groups").iter().any(|group| constraint.list("/groups").contains(group));
            if is_listed || self.may(user, &attributes).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The decision on these answers, and the first constraint that it needed an answer for and had none.
fn decide(
    pod: &Value,
    namespace: &Value,
    constraints: &[Value],
    answers: &HashMap<String, bool>,
    may_mutate: bool,
) -> (Decision, Option<Value>) {
    let open = OnceCell::new();
    let may_use = |constraint: &Value| {
        answers.get(constraint.text("/metadata/name")).copied().unwrap_or_else(|| {
            open.get_or_init(|| constraint.clone());
            false
        })
    };
    let request = scc::Request { pod, old: None, namespace, constraints, may_use: &may_use };
    let decision = if may_mutate { scc::admit(&request) } else { scc::validate(&request) };
    (decision, open.into_inner())
}
