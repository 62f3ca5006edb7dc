//! Reads roles and bindings, live or only rendered. The API server decides what holds now; this is
//! for what a later wave would grant, and for advice.

use serde_json::Value;

use crate::history::Question;
use crate::judge::World;
use crate::model::{Json, Key, Object, RBAC};

pub fn user_of(account: &Key) -> String {
    format!("system:serviceaccount:{}:{}", account.namespace, account.name)
}

pub fn account_of(user: &str) -> Key {
    let (namespace, name) = user.trim_start_matches("system:serviceaccount:").split_once(':').unwrap_or(("", user));
    Key::new("", "ServiceAccount", namespace, name)
}

/// The subject's own bindings first, then the cluster's.
pub fn bindings(world: &World) -> impl Iterator<Item = &Object> {
    let rendered = world.manifests().map(|(_, object)| object).filter(|object| object.has("/roleRef"));
    rendered.chain(world.objects.of_kind(RBAC, "ClusterRoleBinding")).chain(world.objects.of_kind(RBAC, "RoleBinding"))
}

fn names(binding: &Object, account: &Key) -> bool {
    binding.list("/subjects").iter().any(|subject| match (subject.text("/kind"), subject.text("/name")) {
        ("ServiceAccount", name) => {
            name == account.name && subject["namespace"].as_str().unwrap_or(binding.namespace()) == account.namespace
        }
        ("User", name) => name == user_of(account),
        (_, group) => {
            ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{}", account.namespace)]
                .contains(&group)
        }
    })
}

pub fn role_of(binding: &Object) -> Key {
    let kind = binding.text("/roleRef/kind");
    Key::new(RBAC, kind, if kind == "Role" { binding.namespace() } else { "" }, binding.text("/roleRef/name"))
}

/// Whether the binding gives its subjects, whoever they are, the right in question.
pub fn covers(world: &World, binding: &Object, question: &Question) -> bool {
    let lists = |rule: &Value, field: &str, wanted: &str| rule.texts(field).any(|listed| listed == "*" || listed == wanted);
    let permits = |rule: &Value| {
        let is_named = !rule.has("/resourceNames/0") || lists(rule, "/resourceNames", &question.name);
        is_named
            && lists(rule, "/verbs", &question.verb)
            && lists(rule, "/apiGroups", &question.group)
            && lists(rule, "/resources", &question.resource)
    };
    let key = role_of(binding);
    let mut roles = world.rendered(&key).map(|(_, role)| role).into_iter().chain(world.objects.get(&key));
    (binding.kind() == "ClusterRoleBinding" || binding.namespace() == question.namespace)
        && roles.any(|role| role.list("/rules").iter().any(permits))
}

/// A binding that grants the right, now or once it is applied.
pub fn grant<'a>(world: &'a World, question: &Question) -> Option<&'a Object> {
    let account = account_of(&question.user);
    bindings(world).find(|binding| names(binding, &account) && covers(world, binding, question))
}

/// The account, and the bindings and roles that give it its rights.
pub fn objects_behind(world: &World, account: &Key) -> Vec<Key> {
    let grants = bindings(world).filter(|binding| names(binding, account)).flat_map(|binding| [binding.key(), role_of(binding)]);
    std::iter::once(account.clone()).chain(grants).collect()
}
