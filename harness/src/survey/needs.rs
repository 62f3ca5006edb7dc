//! Whether one Application's objects can bear on another's. It errs towards yes.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::{Node, is_node};
use crate::model::fleet::SECRET_TYPE;
use crate::model::{ADMISSION, ARGO, App, CRD, Definition, Json, Key, Object, RBAC};

/// They apply to everything in their namespace, unnamed.
const NAMESPACE_WIDE: [&str; 3] = ["ResourceQuota", "LimitRange", "NetworkPolicy"];
/// Where an object names the Secret that its operator makes.
const PRODUCTS: [&str; 3] = ["/spec/secretName", "/spec/target/name", "/spec/template/metadata/name"];

/// What an Application has and names, before and after the change.
#[derive(Default)]
pub struct Footprint<'a> {
    /// Without its child Applications, which have footprints of their own.
    objects: Vec<&'a Object>,
    keys: HashSet<Key>,
    /// Group and kind.
    custom_kinds: HashSet<(String, String)>,
    projects: HashSet<&'a str>,
    pub namespaces: BTreeSet<&'a str>,
    /// The namespaces that `CreateNamespace` makes for it.
    pub created: BTreeSet<&'a str>,
    /// Those of them to which it also gives labels.
    labelled: BTreeSet<&'a str>,
    words: BTreeSet<&'a str>,
    node_ports: HashSet<i64>,
}

/// Whether the object can bear on Applications that never name it.
fn is_ambient(object: &Object) -> bool {
    let key = object.key();
    let marks = || object.entries("/metadata/annotations").chain(object.entries("/metadata/labels")).map(|(name, _)| name);
    let is_for_argo = |subject: &Value| subject["kind"] != "ServiceAccount" || subject.text("/name").contains("argocd");
    match key.kind.as_str() {
        _ if key.group == ADMISSION || key.group.ends_with("gatekeeper.sh") || key.group == "operators.coreos.com" => true,
        "APIService" | "ArgoCD" | "Node" | "PersistentVolume" => true,
        "Secret" => object.label(SECRET_TYPE).is_some(),
        "ConfigMap" => key.name.starts_with("argocd-") || key.namespace == "kube-system",
        "ClusterRole" => marks().any(|name| name.contains("aggregate-to-")),
        "RoleBinding" | "ClusterRoleBinding" => object.list("/subjects").iter().any(is_for_argo),
        kind if !key.is_built_in() => kind.ends_with("Policy") || kind.ends_with("PolicySet"),
        _ => object.is_true("/globalDefault") || marks().any(|name| name.ends_with("/is-default-class")),
    }
}

impl<'a> Footprint<'a> {
    pub fn of(nodes: impl Iterator<Item = &'a Node>) -> Self {
        let mut footprint = Self::default();
        for node in nodes {
            let app = App(&node.definition);
            footprint.projects.extend([app.project(), node.definition.text("/spec/template/spec/project")]);
            if app.has_sync_option("CreateNamespace=true") {
                footprint.created.insert(app.destination_namespace());
            }
            if node.definition.has("/spec/syncPolicy/managedNamespaceMetadata") {
                footprint.labelled.insert(app.destination_namespace());
            }
            footprint.keys.extend(node.objects.iter().map(Object::key));
            footprint.objects.extend(node.objects.iter().filter(|object| !is_node(object)));
        }
        for object in footprint.objects.clone() {
            let key = object.key();
            footprint.namespaces.extend(Some(object.namespace()).filter(|name| !name.is_empty()));
            // A definition's descriptions hold every word there is.
            footprint.read(if key.kind == CRD { object.at("/spec/conversion") } else { object });
            if !key.is_built_in() && !key.is(ARGO, "AppProject") {
                footprint.custom_kinds.insert((key.group, key.kind));
            }
        }
        footprint
    }

    fn read(&mut self, value: &'a Value) {
        match value {
            Value::String(text) => {
                let names = text.split(|c: char| !(c.is_alphanumeric() || "-.".contains(c)));
                self.words.extend(names.flat_map(|name| name.split('.').chain([name])).chain([text.as_str()]));
            }
            Value::Array(items) => items.iter().for_each(|item| self.read(item)),
            Value::Object(fields) => {
                self.node_ports.extend(["/nodePort", "/hostPort"].iter().filter_map(|port| value.number(port)));
                fields.values().for_each(|field| self.read(field));
            }
            _ => {}
        }
    }

    /// An object of its own that can bear on any other Application.
    pub fn ambient(&self) -> Option<Key> {
        self.objects.iter().find(|object| is_ambient(object)).map(|object| object.key())
    }

    /// What `other` has that this one needs, or competes for.
    pub fn need_of(&self, other: &Self) -> Option<String> {
        let shared = || self.keys.intersection(&other.keys).min().map(Key::to_string);
        let port = || self.node_ports.intersection(&other.node_ports).min().map(|port| format!("the node port {port}"));
        let labels = || self.namespaces.intersection(&other.labelled).next().map(|name| format!("the labels of {name}"));
        let quota = || {
            let quotas = self.objects.iter().filter(|object| object.kind() == "ResourceQuota");
            quotas.map(|quota| quota.key()).find(|quota| other.namespaces.contains(quota.namespace.as_str()))
        };
        let used = || other.objects.iter().find(|object| self.uses(object)).map(|object| object.key());
        shared().or_else(port).or_else(labels).or_else(|| used().or_else(quota).map(|key| key.to_string()))
    }

    fn uses(&self, object: &Object) -> bool {
        let (key, namespace) = (object.key(), object.namespace());
        let lives_there = self.namespaces.contains(namespace);
        let is_near = namespace.is_empty() || lives_there || self.words.contains(namespace);
        // Whoever has rights over a custom kind may be its operator.
        let is_ours = |group: &str| self.custom_kinds.iter().any(|(own, _)| own == group);
        let operates = key.group == RBAC && object.list("/rules").iter().any(|rule| rule.texts("/apiGroups").any(is_ours));
        let binds = object.list("/subjects").iter().any(|subject| {
            let home = subject["namespace"].as_str().unwrap_or(namespace);
            self.namespaces.contains(home) && (subject["name"] == "default" || self.words.contains(subject.text("/name")))
        });
        // An operator names what it makes after the object that asked for it.
        let stem = format!("{}-", key.name);
        let is_stem = !key.is_built_in() && self.words.range(stem.as_str()..).next().is_some_and(|word| word.starts_with(&stem));
        let mut names = PRODUCTS.iter().map(|field| object.text(field)).chain([object.name()]).filter(|name| !name.is_empty());
        match key.kind.as_str() {
            "AppProject" => self.projects.contains(object.name()),
            CRD => Definition::of(object).is_some_and(|definition| {
                self.custom_kinds.iter().any(|(group, kind)| definition.defines(&Key::new(group, kind, "", "")))
            }),
            kind if NAMESPACE_WIDE.contains(&kind) || kind == "ServiceAccount" && key.name == "default" => lives_there,
            _ => operates || binds || is_near && (is_stem || names.any(|name| self.words.contains(name))),
        }
    }
}
