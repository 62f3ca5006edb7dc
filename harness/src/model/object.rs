//! Kubernetes objects as JSON, and the set of them that exists at one moment.

use std::{collections::BTreeMap, fmt, ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const RBAC: &str = "rbac.authorization.k8s.io";
pub const ARGO: &str = "argoproj.io";
pub const EXTENSIONS: &str = "apiextensions.k8s.io";
pub const ADMISSION: &str = "admissionregistration.k8s.io";
pub const CRD: &str = "CustomResourceDefinition";
/// Kinds that no history holds: they change all the time, or only repeat another kind.
pub const UNRECORDED: [&str; 7] =
    ["Lease", "Endpoints", "EndpointSlice", "ControllerRevision", "IPAddress", "FlowSchema", "PriorityLevelConfiguration"];

/// The groups under `k8s.io` that the API server itself serves. Projects define many others by CRD.
const STOCK_GROUPS: [&str; 18] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

/// Reads by JSON pointer, where an absent field is the empty value of its type.
pub trait Json {
    fn at(&self, pointer: &str) -> &Value;

    fn text(&self, pointer: &str) -> &str {
        self.at(pointer).as_str().unwrap_or_default()
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.at(pointer).as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self, pointer: &str) -> impl Iterator<Item = &str> {
        self.list(pointer).iter().filter_map(Value::as_str)
    }

    fn entries(&self, pointer: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.at(pointer).as_object().into_iter().flatten()
    }

    fn number(&self, pointer: &str) -> Option<i64> {
        self.at(pointer).as_i64()
    }

    fn is_true(&self, pointer: &str) -> bool {
        self.at(pointer) == true
    }

    fn has(&self, pointer: &str) -> bool {
        !self.at(pointer).is_null()
    }

    fn time(&self, pointer: &str) -> Option<jiff::Timestamp> {
        self.text(pointer).parse().ok()
    }
}

impl Json for Value {
    fn at(&self, pointer: &str) -> &Value {
        // `Value::pointer` allocates for every token, and the judge reads fields by the million.
        pointer.split('/').skip(1).fold(self, |value, token| match value {
            Value::Array(_) => &value[token.parse().unwrap_or(usize::MAX)],
            _ => &value[token],
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// From any object with `kind`, `namespace` and `name`, and a `group` or an `apiVersion`.
    pub fn referred_by(reference: &Value) -> Self {
        let group = reference["group"].as_str().unwrap_or_else(|| group_of(reference.text("/apiVersion")));
        Self::new(group, reference.text("/kind"), reference.text("/namespace"), reference.text("/name"))
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }

    pub fn is_application(&self) -> bool {
        self.is(ARGO, "Application")
    }

    /// Whether the kind comes with Kubernetes, so that a stock controller looks after it.
    pub fn is_built_in(&self) -> bool {
        !self.group.contains('.') || self.group.strip_suffix(".k8s.io").is_some_and(|name| STOCK_GROUPS.contains(&name))
    }

    /// Whether Kubernetes makes the object by itself, for a namespace, a claim or an occurrence.
    pub fn is_automatic(&self) -> bool {
        match self.kind.as_str() {
            "ServiceAccount" => self.name == "default",
            "ConfigMap" => self.name == "kube-root-ca.crt",
            kind => matches!(kind, "Event" | "PersistentVolume"),
        }
    }

    /// The form in reports: always three parts, the middle one empty for a cluster-wide object.
    pub fn id(&self) -> String {
        format!("{}/{}/{}", self.kind, self.namespace, self.name)
    }

    /// Matches a user's `Kind/namespace/name`, `Kind/name` or bare name; `*` is a wildcard.
    pub fn matches(&self, pattern: &str) -> bool {
        id_matches(&self.id(), pattern)
    }
}

pub fn id_matches(id: &str, pattern: &str) -> bool {
    let parts: Vec<_> = id.splitn(3, '/').collect();
    let wanted: Vec<_> = pattern.splitn(3, '/').collect();
    match (parts.as_slice(), wanted.as_slice()) {
        ([kind, _, name], [word]) => glob(word, name) || word == kind,
        ([kind, _, name], [wanted_kind, wanted_name]) => glob(wanted_kind, kind) && glob(wanted_name, name),
        _ => glob(pattern, id),
    }
}

pub fn glob(pattern: &str, text: &str) -> bool {
    // Most are plain names, and compiling one costs far more than the match.
    if !pattern.contains(['*', '?', '[', '{', '\\']) {
        return pattern == text;
    }
    globset::Glob::new(pattern).map_or(pattern == text, |glob| glob.compile_matcher().is_match(text))
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.namespace.is_empty() { write!(out, "{}/{}", self.kind, self.name) } else { out.write_str(&self.id()) }
    }
}

pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object(Arc<Value>);

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        Self(Arc::new(value))
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Object {
    pub fn into_value(self) -> Value {
        Arc::unwrap_or_clone(self.0)
    }

    pub fn key(&self) -> Key {
        Key::new(group_of(self.text("/apiVersion")), self.kind(), self.namespace(), self.name())
    }

    pub fn kind(&self) -> &str {
        self.text("/kind")
    }

    /// A hook may have only a `generateName`, which then stands for its name.
    pub fn name(&self) -> &str {
        self.at("/metadata/name").as_str().unwrap_or_else(|| self.text("/metadata/generateName"))
    }

    pub fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    pub fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    /// One etcd numbers all writes, so versions order changes across kinds.
    pub fn version(&self) -> u64 {
        self.text("/metadata/resourceVersion").parse().unwrap_or_default()
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self["metadata"]["annotations"][name].as_str()
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self["metadata"]["labels"][name].as_str()
    }

    pub fn is_terminating(&self) -> bool {
        self.has("/metadata/deletionTimestamp")
    }

    pub fn condition(&self, kind: &str) -> Option<&Value> {
        self.list("/status/conditions").iter().find(|condition| condition["type"] == kind)
    }

    pub fn holds(&self, condition: &str) -> bool {
        self.condition(condition).is_some_and(|condition| condition["status"] == "True")
    }

    pub fn owner(&self) -> Option<Key> {
        let owner = self.list("/metadata/ownerReferences").first()?;
        Some(Key { namespace: self.namespace().into(), ..Key::referred_by(owner) })
    }
}

#[derive(Default, Clone)]
pub struct Store(BTreeMap<Key, Object>);

impl Store {
    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.0.get(key)
    }

    pub fn insert(&mut self, object: Object) -> Option<Object> {
        self.0.insert(object.key(), object)
    }

    pub fn remove(&mut self, key: &Key) -> Option<Object> {
        self.0.remove(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &Object)> {
        self.0.iter()
    }

    pub fn of_kind<'a>(&'a self, group: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Object> {
        self.0.range(Key::new(group, kind, "", "")..).take_while(move |(key, _)| key.is(group, kind)).map(|(_, object)| object)
    }

    pub fn in_namespace<'a>(&'a self, group: &'a str, kind: &'a str, namespace: &'a str) -> impl Iterator<Item = &'a Object> {
        let within = move |key: &Key| key.is(group, kind) && key.namespace == namespace;
        self.0.range(Key::new(group, kind, namespace, "")..).take_while(move |(key, _)| within(key)).map(|(_, object)| object)
    }

    /// The object and its owners, nearest first: a Pod, its ReplicaSet, its Deployment.
    pub fn lineage(&self, object: &Object) -> Vec<Key> {
        let owners = std::iter::successors(object.owner(), |owner| self.get(owner)?.owner());
        // The limit ends a ring of owners, which the API server does not forbid.
        std::iter::once(object.key()).chain(owners.take(8)).collect()
    }

    /// The outermost owner, which is what a chart rendered.
    pub fn workload_of(&self, object: &Object) -> Key {
        self.lineage(object).pop().unwrap_or_else(|| object.key())
    }
}

impl FromIterator<Object> for Store {
    fn from_iter<T: IntoIterator<Item = Object>>(objects: T) -> Self {
        Self(objects.into_iter().map(|object| (object.key(), object)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_under_k8s_io_can_be_a_projects_own() {
        let is_built_in = |group| Key::new(group, "Thing", "", "").is_built_in();
        assert!(["", "apps", "networking.k8s.io", RBAC].into_iter().all(is_built_in));
        assert!(!["externaldns.k8s.io", "autoscaling.k8s.io", "gateway.networking.k8s.io"].into_iter().any(is_built_in));
    }

    #[test]
    fn patterns_name_objects_in_full_or_in_part() {
        let key = Key::new("", "Secret", "shop", "db-password");
        for pattern in ["Secret/shop/db-password", "Secret/db-password", "db-password", "Secret", "Secret/*/db-*", "*"] {
            assert!(key.matches(pattern), "{pattern}");
        }
        for pattern in ["Secret/other/db-password", "ConfigMap/db-password", "db", "shop"] {
            assert!(!key.matches(pattern), "{pattern}");
        }
    }
}
