//! Reads roles and bindings, live or only rendered. The API server decides what holds now; this is
//! for what a later wave would grant, and for advice.

use serde_json::Value;

use super::World;
use crate::history::Question;
use crate::model::{Definition, Json, Key, Object, RBAC, workload};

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
        (_, group) => workload::groups_in(&account.namespace).iter().any(|own| own == group),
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
            && (lists(rule, "/resources", &question.resource)
                || question.resource.split_once('/').is_some_and(|(_, part)| lists(rule, "/resources", &format!("*/{part}"))))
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

/// Requests of which any one would do.
pub struct Action(Vec<Question>);

impl Action {
    pub fn new(verbs: &[&str], group: &str, resource: &str, namespace: &str, name: &str) -> Self {
        let question = |verb: &&str| Question {
            user: String::new(),
            verb: (*verb).into(),
            group: group.into(),
            resource: resource.into(),
            namespace: namespace.into(),
            name: if *verb == "create" { String::new() } else { name.into() },
        };
        Self(verbs.iter().map(question).collect())
    }

    /// Changing an object that exists.
    pub fn change(world: &World, key: &Key) -> Self {
        Self::new(&["update", "patch"], &key.group, &plural(world, key), &key.namespace, &key.name)
    }

    /// Writing an object's status, as its operator does.
    pub fn report_on(world: &World, key: &Key) -> Self {
        let is_apart = world.is_format_1() || world.definition_of(key).is_none_or(Definition::has_status_subresource);
        let resource = plural(world, key) + if is_apart { "/status" } else { "" };
        Self::new(&["update", "patch"], &key.group, &resource, &key.namespace, &key.name)
    }

    /// Whether the workload's account has, or will be granted, the right.
    pub fn is_granted_to(&self, world: &World, workload: &Object) -> bool {
        self.by(workload).iter().any(|question| grant(world, question).is_some())
    }

    pub fn by(&self, workload: &Object) -> Vec<Question> {
        let user = workload::account(workload).map(|account| user_of(&account));
        user.iter().flat_map(|user| self.0.iter().map(|question| Question { user: user.clone(), ..question.clone() })).collect()
    }
}

pub fn plural(world: &World, key: &Key) -> String {
    let lower = key.kind.to_lowercase();
    match (world.definition_of(key), lower.strip_suffix('y')) {
        (Some(crd), _) => crd.plural().into(),
        (None, Some(stem)) => format!("{stem}ies"),
        (None, None) => format!("{lower}{}", if lower.ends_with('s') { "es" } else { "s" }),
    }
}

/// Whether the workload's account has, or will be granted, the right to create the object.
pub fn may_create(world: &World, workload: &Object, key: &Key) -> bool {
    Action::new(&["create"], &key.group, &plural(world, key), &key.namespace, "").is_granted_to(world, workload)
}

/// Whether the workload's account has been given rights of its own.
pub fn has_own_rights(world: &World, workload: &Object) -> bool {
    workload::account(workload).is_some_and(|account| own_bindings(world, &account).next().is_some())
}

/// Whether those rights let it change anything that Argo CD could manage.
pub fn may_write(world: &World, workload: &Object) -> bool {
    let writes = |rule: &Value| {
        rule.texts("/verbs").any(|verb| !matches!(verb, "get" | "list" | "watch"))
            && rule.texts("/resources").any(|resource| !matches!(resource, "events" | "leases") && !resource.ends_with("reviews"))
    };
    let grants_writes =
        |binding: &Object| world.objects.get(&role_of(binding)).is_some_and(|role| role.list("/rules").iter().any(writes));
    workload::account(workload).is_some_and(|account| own_bindings(world, &account).any(grants_writes))
}

fn own_bindings<'a>(world: &'a World, account: &'a Key) -> impl Iterator<Item = &'a Object> {
    bindings(world).filter(|binding| names(binding, account) && !binding.name().starts_with("system:"))
}
