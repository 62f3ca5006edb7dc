//! What OLM makes of a Subscription, as far as that follows from the cluster and from the packages that the user declared.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Json, Key, Object, Store, selector};

pub const GROUP: &str = "operators.coreos.com";
/// Its catalogs serve every namespace.
pub const GLOBAL_CATALOGS: &str = "openshift-marketplace";
pub const CSV: &str = "ClusterServiceVersion";

/// What `--operator` says that a package installs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Package {
    pub name: String,
    /// The kinds that it defines. The keys have no name.
    pub kinds: Vec<Key>,
    /// The rest is known only from a bundle.
    pub version: Option<String>,
    pub channels: Vec<String>,
    pub install_modes: Option<Vec<String>>,
    #[serde(skip)]
    pub definitions: Vec<Object>,
}

/// Why no operator is installed for a Subscription.
#[derive(Clone, Debug, PartialEq)]
pub enum Hindrance {
    NoCatalog(Key),
    /// The namespace's OperatorGroups, of which there must be one.
    Groups(Vec<Key>),
    /// This Subscription, or another of its namespace, asks for what the catalog does not have.
    Unresolvable {
        subscription: Key,
        message: String,
    },
}

pub fn is_subscription(key: &Key) -> bool {
    key.is(GROUP, "Subscription")
}

pub fn package_of<'a>(packages: &'a [Package], subscription: &Object) -> Option<&'a Package> {
    packages.iter().find(|package| package.name == subscription.text("/spec/name"))
}

pub fn is_installed(subscription: &Object) -> bool {
    subscription.text("/status/state") == "AtLatestKnown"
}

/// The ClusterServiceVersion that the Subscription leads to.
pub fn version_of(packages: &[Package], subscription: &Object) -> Key {
    let starting = Some(subscription.text("/spec/startingCSV").to_owned()).filter(|name| !name.is_empty());
    let name = starting.or_else(|| package_of(packages, subscription)?.version.clone());
    let name = name.unwrap_or_else(|| format!("{}.v0.0.0", subscription.text("/spec/name")));
    Key::new(GROUP, CSV, subscription.namespace(), &name)
}

pub fn plan_of(subscription: &Object) -> Key {
    let name = format!("install-{}", &crate::digest::short(subscription.uid())[..5]);
    Key::new(GROUP, "InstallPlan", subscription.namespace(), &name)
}

fn catalog_of(subscription: &Object) -> Key {
    Key::new(GROUP, "CatalogSource", subscription.text("/spec/sourceNamespace"), subscription.text("/spec/source"))
}

pub fn subscriptions<'a>(store: &'a Store, namespace: &'a str) -> impl Iterator<Item = &'a Object> {
    store.in_namespace(GROUP, "Subscription", namespace)
}

pub fn groups<'a>(store: &'a Store, namespace: &'a str) -> Vec<&'a Object> {
    store.in_namespace(GROUP, "OperatorGroup", namespace).collect()
}

fn absent_catalog(store: &Store, subscription: &Object) -> Option<Key> {
    let catalog = catalog_of(subscription);
    let is_in_sight = [GLOBAL_CATALOGS, subscription.namespace()].contains(&catalog.namespace.as_str());
    (!is_in_sight || store.get(&catalog).is_none()).then_some(catalog)
}

/// In OLM's words. No catalog's content is known, so a package exists unless the user's declarations show otherwise.
fn unresolvable(store: &Store, packages: &[Package], all: &[&Object], subscription: &Object) -> Option<String> {
    let (wanted, channel) = (subscription.text("/spec/name"), subscription.text("/spec/channel"));
    let was_meant = |package: &Package| {
        strsim::damerau_levenshtein(&package.name, wanted) <= 2
            && all.iter().all(|other| other.text("/spec/name") != package.name)
    };
    let place = match (absent_catalog(store, subscription), package_of(packages, subscription)) {
        (Some(catalog), _) => format!("from catalog {} in namespace {}", catalog.name, catalog.namespace),
        (_, None) if wanted.is_empty() || packages.iter().any(was_meant) => format!("in package {wanted} in the catalog"),
        (_, Some(Package { channels, .. }))
            if !(channel.is_empty() || channels.is_empty() || channels.iter().any(|known| known == channel)) =>
        {
            format!("in channel {channel} of package {wanted} in the catalog")
        }
        _ => return None,
    };
    let name = subscription.name();
    Some(format!(
        "constraints not satisfiable: no operators found {place} referenced by subscription {name}, subscription {name} exists"
    ))
}

/// `all` are the cluster's Subscriptions, those of later waves included.
pub fn hindrance(store: &Store, packages: &[Package], all: &[&Object], subscription: &Object) -> Option<Hindrance> {
    let (namespace, groups) = (subscription.namespace(), groups(store, subscription.namespace()));
    if let Some(catalog) = absent_catalog(store, subscription) {
        return Some(Hindrance::NoCatalog(catalog));
    } else if groups.len() != 1 {
        return (!is_installed(subscription)).then(|| Hindrance::Groups(groups.into_iter().map(Object::key).collect()));
    }
    // A namespace is resolved as a whole.
    std::iter::once(subscription).chain(subscriptions(store, namespace)).find_map(|other| {
        Some(Hindrance::Unresolvable { subscription: other.key(), message: unresolvable(store, packages, all, other)? })
    })
}

/// The namespaces that a group has its operators watch. One empty name means all.
pub fn targets(store: &Store, group: &Object) -> Vec<String> {
    let is_picked = |namespace: &&Object| selector::picks(group.at("/spec/selector"), namespace.at("/metadata/labels"));
    match group.has("/spec/targetNamespaces/0") {
        true => group.texts("/spec/targetNamespaces").map(Into::into).collect(),
        false
            if group.entries("/spec/selector").all(|(_, part)| part.is_null() || *part == Value::Object(Default::default())) =>
        {
            vec![String::new()]
        }
        false => store.of_kind("", "Namespace").filter(is_picked).map(|namespace| namespace.name().into()).collect(),
    }
}

/// The reason and the message with which an installed operator fails.
pub fn failure(store: &Store, package: Option<&Package>, namespace: &str) -> Option<(&'static str, String)> {
    let targets = match groups(store, namespace)[..] {
        [] => return Some(("NoOperatorGroup", "csv in namespace with no operatorgroups".into())),
        [group] => targets(store, group),
        _ => {
            let message = "csv created in namespace with multiple operatorgroups, can't pick one automatically";
            return Some(("TooManyOperatorGroups", message.into()));
        }
    };
    let own = targets.iter().any(|target| target == namespace).then(|| ("OwnNamespace", "own namespace".to_owned()));
    let others = match &targets[..] {
        [] => return Some(("NoTargetNamespaces", "no targetNamespaces are matched operatorgroups namespace selection".into())),
        [only] if only.is_empty() => Some(("AllNamespaces", "all namespaces".into())),
        [_] => own.is_none().then(|| ("SingleNamespace", "one namespace".into())),
        many => Some(("MultiNamespace", format!("{} namespaces", many.len()))),
    };
    let supported = package?.install_modes.as_ref()?;
    let (mode, what) = others.into_iter().chain(own).find(|(mode, _)| !supported.iter().any(|known| known == mode))?;
    Some(("UnsupportedOperatorGroup", format!("{mode} InstallModeType not supported, cannot configure to watch {what}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(kind: &str, namespace: &str, name: &str, spec: Value) -> Object {
        json!({"apiVersion": format!("{GROUP}/v1"), "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec}).into()
    }

    fn subscription(package: &str, channel: &str, catalogs: &str) -> Object {
        let spec = json!({"name": package, "channel": channel, "source": "main", "sourceNamespace": catalogs});
        object("Subscription", "shop", package, spec)
    }

    fn cluster(more: &[&Object]) -> Store {
        let catalogs = [GLOBAL_CATALOGS, "elsewhere"].map(|namespace| object("CatalogSource", namespace, "main", json!({})));
        catalogs.into_iter().chain(more.iter().copied().cloned()).collect()
    }

    #[test]
    fn a_subscription_needs_a_catalog_in_sight_and_one_group() {
        let [one, two] = ["one", "two"].map(|name| object("OperatorGroup", "shop", name, json!({})));
        let (sound, astray) = (subscription("queue", "", GLOBAL_CATALOGS), subscription("queue", "", "elsewhere"));
        let of = |subscription, groups: &[&Object]| hindrance(&cluster(groups), &[], &[], subscription);
        assert_eq!(of(&sound, &[&one]), None);
        assert_eq!(of(&sound, &[]), Some(Hindrance::Groups(Vec::new())));
        assert_eq!(of(&sound, &[&one, &two]), Some(Hindrance::Groups(vec![one.key(), two.key()])));
        assert_eq!(of(&astray, &[&one]), Some(Hindrance::NoCatalog(catalog_of(&astray))));
    }

    #[test]
    fn what_the_catalog_lacks_stops_every_subscription_of_the_namespace() {
        let packages = [Package { name: "queue".into(), channels: vec!["stable".into()], ..Package::default() }];
        let (group, bystander) =
            (object("OperatorGroup", "shop", "one", json!({})), subscription("other", "any", GLOBAL_CATALOGS));
        let words = |package, channel| {
            let store = cluster(&[&group, &bystander, &subscription(package, channel, GLOBAL_CATALOGS)]);
            match hindrance(&store, &packages, &[], &bystander) {
                Some(Hindrance::Unresolvable { message, .. }) => message,
                other => format!("{other:?}"),
            }
        };
        assert_eq!([words("queue", "stable"), words("queue", ""), words("unknown-to-us", "any")], ["None"; 3]);
        assert!(words("queue", "stabel").contains("in channel stabel of package queue"));
        assert!(words("qeueu", "stable").contains("in package qeueu"));
        let [near, declared] = ["quest", "queue"].map(|package| subscription(package, "stable", GLOBAL_CATALOGS));
        let store = cluster(&[&group, &near]);
        assert!(
            hindrance(&store, &packages, &[], &near).is_some() && hindrance(&store, &packages, &[&declared], &near).is_none()
        );
    }

    #[test]
    fn an_operator_fails_under_a_group_that_it_does_not_support() {
        let reason = |modes: &[&str], targets: Value| {
            let package =
                Package { install_modes: Some(modes.iter().map(|mode| (*mode).into()).collect()), ..Package::default() };
            let group = object("OperatorGroup", "shop", "one", json!({"targetNamespaces": targets}));
            failure(&cluster(&[&group]), Some(&package), "shop").map(|(_, message)| message.split(' ').next().unwrap().to_owned())
        };
        assert_eq!([reason(&["AllNamespaces"], json!([])), reason(&["OwnNamespace"], json!(["shop"]))], [None, None]);
        assert_eq!(reason(&["OwnNamespace"], json!(null)).unwrap(), "AllNamespaces");
        assert_eq!(reason(&["OwnNamespace"], json!(["other"])).unwrap(), "SingleNamespace");
        assert_eq!(reason(&["MultiNamespace"], json!(["shop", "other"])).unwrap(), "OwnNamespace");
    }
}
