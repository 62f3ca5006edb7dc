//! A subject's objects while a kind breaks them.

use serde_json::Value;

use crate::manifest::Manifest;
use crate::subjects::Subject;

pub struct Draft {
    pub objects: Vec<Value>,
    /// The version that an upgrade starts from.
    pub old: Vec<Value>,
    pub namespace: String,
    /// The object that was chosen, in words.
    pub site: String,
    roll: usize,
}

/// A place to break: an object by its index, and whatever else the kind must remember.
pub type Site<T> = (usize, T);

impl Draft {
    pub fn new(subject: &Subject, roll: usize) -> Self {
        let objects = subject.objects.clone();
        Self { old: objects.clone(), objects, namespace: subject.name.clone(), site: String::new(), roll }
    }

    /// `None` when there is no site, which means that the kind does not apply.
    pub fn pick_site<T>(&mut self, sites: impl IntoIterator<Item = Site<T>>) -> Option<Site<T>> {
        let mut sites: Vec<_> = sites.into_iter().collect();
        let (index, detail) = sites.swap_remove(self.roll.checked_rem(sites.len())?);
        self.site = format!("{}/{}", self.objects[index].kind(), self.objects[index].name());
        Some((index, detail))
    }

    pub fn pick_index(&mut self, indexes: Vec<usize>) -> Option<usize> {
        self.pick_site(indexes.into_iter().map(|index| (index, ()))).map(|(index, ())| index)
    }

    pub fn pick(&mut self, indexes: Vec<usize>) -> Option<&mut Value> {
        self.pick_index(indexes).map(|index| &mut self.objects[index])
    }

    /// Misspells the text at one of these pointers.
    pub fn misspell(&mut self, sites: Vec<Site<String>>) -> Option<()> {
        self.pick_site(sites).map(|(index, pointer)| self.objects[index].misspell(&pointer))
    }

    pub fn those(&self, holds: impl Fn(&Value) -> bool) -> Vec<usize> {
        (0..self.objects.len()).filter(|index| holds(&self.objects[*index])).collect()
    }

    /// The objects of these kinds that are no hooks.
    pub fn plain(&self, kinds: &[&str]) -> Vec<usize> {
        self.plain_where(kinds, |_| true)
    }

    pub fn plain_where(&self, kinds: &[&str], holds: impl Fn(&Value) -> bool) -> Vec<usize> {
        self.those(|object| kinds.contains(&object.kind()) && !object.is_hook() && holds(object))
    }

    pub fn namespace_of<'a>(&'a self, object: &'a Value) -> &'a str {
        object.at("/metadata/namespace").as_str().unwrap_or(&self.namespace)
    }

    /// What a reference from `source` leads to, if the chart renders it.
    pub fn resolve(&self, source: &Value, kind: &str, name: &str) -> Option<usize> {
        let is_beside = |object| self.namespace_of(object) == self.namespace_of(source);
        self.objects.iter().position(|object| object.kind() == kind && object.name() == name && is_beside(object))
    }

    pub fn namespaces_in_use(&self) -> Vec<usize> {
        let plain = || self.objects.iter().filter(|object| !object.is_hook());
        self.plain_where(&["Namespace"], |namespace| plain().any(|object| object.text("/metadata/namespace") == namespace.name()))
    }

    pub fn definitions_in_use(&self) -> Vec<usize> {
        let plain = || self.objects.iter().filter(|object| !object.is_hook());
        self.plain_where(&["CustomResourceDefinition"], |crd| plain().any(|object| object.kind() == crd.text("/spec/names/kind")))
    }

    /// Whether a workload might have the right to make such an object, and so to mend its absence.
    pub fn may_create(&self, kind: &str) -> bool {
        let resource = format!("{}s", kind.to_lowercase());
        let lists = |rule: &Value, field, wanted: &str| rule.list(field).iter().any(|item| item == wanted || item == "*");
        self.objects.iter().any(|object| {
            ["edit", "admin", "cluster-admin"].contains(&object.text("/roleRef/name"))
                || object
                    .list("/rules")
                    .iter()
                    .any(|rule| lists(rule, "/verbs", "create") && lists(rule, "/resources", &resource))
        })
    }
}
