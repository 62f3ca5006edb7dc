//! A Policy on one cluster: its hub templates, its action and its dependencies.

use serde_json::{Value, json};

use super::demand::{self, Demand, Rules};
use super::template::{self, Scope};
use super::{Compliance, Lookups, POLICIES, Remedy, Resolved, Unresolved, failed, operator, placement, remedy, unsupported};
use crate::model::{Json, Key, Object, Store, group_of};

const DISABLE_TEMPLATES: &str = "policy.open-cluster-management.io/disable-templates";

/// All that the Policy asks of `cluster`, a ManagedCluster, in the order written. As in ACM, a part that does not
/// resolve leaves the others in force. Dependencies on other Policies are read from their status in `hub`.
pub fn demands(hub: &Store, policy: &Object, cluster: &Object, on_hub: &Lookups, on_spoke: &Lookups) -> Vec<Resolved<Demand>> {
    let site = Site { hub, cluster, on_hub, on_spoke };
    policy.list("/spec/policy-templates").iter().flat_map(|entry| site.demands(policy, entry, &[])).collect()
}

fn disables_templates(object: &Value) -> bool {
    object["metadata"]["annotations"][DISABLE_TEMPLATES].as_str().is_some_and(template::is_true)
}

struct Site<'a> {
    hub: &'a Store,
    cluster: &'a Object,
    on_hub: &'a Lookups,
    on_spoke: &'a Lookups,
}

impl Site<'_> {
    /// `waiting` holds the templates whose dependencies led here.
    fn demands(&self, policy: &Object, entry: &Value, waiting: &[&str]) -> Vec<Resolved<Demand>> {
        let waiting = [waiting, &[entry.text("/objectDefinition/metadata/name")]].concat();
        let mut dependencies = policy.list("/spec/dependencies").iter().chain(entry.list("/extraDependencies"));
        match dependencies.try_for_each(|dependency| self.require(policy, dependency, &waiting)) {
            Err(Unresolved::Pending(_)) if entry.is_true("/ignorePending") => Vec::new(),
            ready => ready.and_then(|()| self.expand(policy, &entry["objectDefinition"])).unwrap_or_else(|why| vec![Err(why)]),
        }
    }

    fn expand(&self, policy: &Object, written: &Value) -> Resolved<Vec<Resolved<Demand>>> {
        let (kind, name) = (written.text("/kind"), written.text("/metadata/name"));
        if kind.is_empty() || name.is_empty() {
            return failed("a policy template needs a kind and a name");
        }
        if group_of(written.text("/apiVersion")) != POLICIES || !["ConfigurationPolicy", "OperatorPolicy"].contains(&kind) {
            return unsupported(format!("{kind} {name}"));
        }
        let definition = if disables_templates(policy) { written.clone() } else { self.resolve_on_hub(policy, written)? };
        let own_action = definition.text("/spec/remediationAction");
        let action = match policy.text("/spec/remediationAction") {
            _ if own_action.eq_ignore_ascii_case("informonly") => own_action,
            _ if placement::is_overridden(self.hub, policy, self.cluster.name())? => "enforce",
            "" => own_action,
            inherited => inherited,
        };
        let rules = Rules {
            is_enforced: action.eq_ignore_ascii_case("enforce"),
            has_templates: !disables_templates(&definition),
            namespaces: definition.at("/spec/namespaceSelector"),
            on_spoke: self.on_spoke,
        };
        match kind {
            "OperatorPolicy" => operator::demands(&definition, &rules),
            _ => demand::of_configuration(&definition, &rules),
        }
    }

    fn resolve_on_hub(&self, policy: &Object, definition: &Value) -> Resolved<Value> {
        let context = json!({
            "ManagedClusterName": self.cluster.name(),
            "ManagedClusterLabels": placement::labels_of(self.cluster),
            "PolicyMetadata": {
                "name": policy.name(),
                "namespace": policy.namespace(),
                "labels": policy.at("/metadata/labels").as_object().cloned().unwrap_or_default(),
                "annotations": policy.at("/metadata/annotations").as_object().cloned().unwrap_or_default(),
            },
        });
        let has_account = !policy.text("/spec/hubTemplateOptions/serviceAccountName").is_empty();
        template::resolve(definition, Scope::hub(self.on_hub, context, has_account)).map(Option::unwrap_or_default)
    }

    fn require(&self, policy: &Object, dependency: &Value, waiting: &[&str]) -> Resolved<()> {
        let (kind, name, wanted) = (dependency.text("/kind"), dependency.text("/name"), &dependency["compliance"]);
        let (namespace, short_name) = match (dependency.text("/namespace"), name.split_once('.')) {
            ("", Some(parts)) if kind == "Policy" => parts,
            ("", _) => (policy.namespace(), name),
            (namespace, _) => (namespace, name),
        };
        let find = |kind, name| self.hub.get(&Key::new(POLICIES, kind, namespace, name));
        let has_state =
            |name| find("Policy", name).and_then(|other| self.entry_in(other)).is_some_and(|it| it["compliant"] == *wanted);
        let is_met = match kind {
            "Policy" => has_state(short_name),
            "PolicySet" => find(kind, name).is_some_and(|set| set.texts("/spec/policies").all(has_state)),
            // Templates that wait for each other wait for ever.
            "ConfigurationPolicy" | "OperatorPolicy" => {
                !waiting.contains(&name) && json!(self.compliance_of(policy, kind, name, waiting)?) == *wanted
            }
            _ => return unsupported(format!("a dependency on {kind} {name}")),
        };
        if is_met { Ok(()) } else { Err(Unresolved::Pending(format!("{kind} {name} to be {}", wanted.text("")))) }
    }

    fn entry_in<'a>(&self, policy: &'a Object) -> Option<&'a Value> {
        policy.list("/status/status").iter().find(|entry| entry["clustername"] == self.cluster.name())
    }

    /// Of one template, in this Policy or another on the cluster. A template that waits is not on the cluster at all.
    fn compliance_of(&self, policy: &Object, kind: &str, name: &str, waiting: &[&str]) -> Resolved<Compliance> {
        let others = self.hub.of_kind(POLICIES, "Policy").filter(|other| self.entry_in(other).is_some());
        let mut entries = std::iter::once(policy)
            .chain(others)
            .flat_map(|owner| owner.list("/spec/policy-templates").iter().map(move |entry| (owner, entry)));
        let is_meant =
            |entry: &Value| entry.text("/objectDefinition/kind") == kind && entry.text("/objectDefinition/metadata/name") == name;
        let Some((owner, entry)) = entries.find(|(_, entry)| is_meant(entry)) else { return Ok(Compliance::Unknown) };
        let mut entry = entry.clone();
        entry["ignorePending"] = false.into();
        self.demands(owner, &entry, waiting).into_iter().try_fold(Compliance::Compliant, |worst, demand| {
            Ok(worst.max(match demand {
                Ok(demand) => match remedy(&demand, demand.live.as_deref()) {
                    Remedy::Compliant | Remedy::DryRun(_) => Compliance::Compliant,
                    _ => Compliance::NonCompliant,
                },
                Err(Unresolved::Failed(_) | Unresolved::Unserved(..)) => Compliance::NonCompliant,
                Err(Unresolved::Pending(_)) => Compliance::Unknown,
                Err(other) => return Err(other),
            }))
        })
    }
}
