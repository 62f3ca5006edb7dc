//! Label selectors, and the rules by which a pod seeks or shuns others.

use serde_json::Value;

use super::{Json, Object, workload};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// One required term of a pod's `podAffinity` or `podAntiAffinity`.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    term: &'a Value,
    namespace: &'a str,
}

impl<'a> Term<'a> {
    fn all(pod: &'a Object, kind: &str) -> impl Iterator<Item = Self> + use<'a> {
        pod["spec"]["affinity"][kind][REQUIRED].list("").iter().map(|term| Self { term, namespace: pod.namespace() })
    }

    pub fn sought_by(pod: &'a Object) -> impl Iterator<Item = Self> {
        Self::all(pod, "podAffinity")
    }

    pub fn shunned_by(pod: &'a Object) -> impl Iterator<Item = Self> {
        Self::all(pod, "podAntiAffinity")
    }

    /// The node label whose values are the places to share or to avoid.
    pub fn topology(self) -> &'a str {
        self.term.text("/topologyKey")
    }

    /// Whether it means this pod, or this workload's pods. A `namespaceSelector` is taken to pick every namespace.
    pub fn means(self, other: &Object) -> bool {
        let is_in_reach = match self.term.list("/namespaces") {
            _ if self.term.has("/namespaceSelector") => true,
            [] => other.namespace() == self.namespace,
            listed => listed.iter().any(|name| name == other.namespace()),
        };
        let is_picked = |template: &Value| picks(&self.term["labelSelector"], template.at("/metadata/labels"));
        is_in_reach && workload::pod_template(other).is_some_and(is_picked)
    }
}

pub fn picks(selector: &Value, labels: &Value) -> bool {
    let holds = |expression: &Value| {
        let label = &labels[expression.text("/key")];
        match expression.text("/operator") {
            "In" => expression.list("/values").contains(label),
            "NotIn" => !expression.list("/values").contains(label),
            operator => label.is_null() == (operator == "DoesNotExist"),
        }
    };
    !selector.is_null()
        && selector.entries("/matchLabels").all(|(name, value)| labels[name] == *value)
        && selector.list("/matchExpressions").iter().all(holds)
}

/// Labels with which a node would suit the pod's `nodeSelector`, and the first alternative of its node affinity.
pub fn node_labels_wanted_by(pod: &Object) -> impl Iterator<Item = (&str, &str)> {
    let expressions = pod["spec"]["affinity"]["nodeAffinity"][REQUIRED].list("/nodeSelectorTerms/0/matchExpressions").iter();
    let positive = expressions.filter(|expression| matches!(expression.text("/operator"), "In" | "Exists"));
    let selected = pod.entries("/spec/nodeSelector").map(|(name, value)| (name.as_str(), value.text("")));
    selected.chain(positive.map(|expression| (expression.text("/key"), expression.text("/values/0"))))
}

/// The node labels over whose values the pod must be spread, or kept together or apart.
pub fn topologies_of(pod: &Object) -> impl Iterator<Item = &str> {
    let spreads = pod.list("/spec/topologySpreadConstraints").iter().filter(|rule| rule["whenUnsatisfiable"] == "DoNotSchedule");
    spreads.map(|rule| rule.text("/topologyKey")).chain(Term::sought_by(pod).map(Term::topology))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_selector_needs_every_label_and_every_expression() {
        let picks = |selector| super::picks(&selector, &json!({"app": "web"}));
        let by = |key, operator| json!({"matchExpressions": [{"key": key, "operator": operator, "values": ["web"]}]});
        assert!(
            [json!({}), by("app", "In"), by("tier", "NotIn"), by("app", "Exists"), by("tier", "DoesNotExist")]
                .into_iter()
                .all(picks)
        );
        assert!(
            ![json!(null), json!({"matchLabels": {"app": "db"}}), by("tier", "In"), by("tier", "Exists")].into_iter().any(picks)
        );
    }
}
