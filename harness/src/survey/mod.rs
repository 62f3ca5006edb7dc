//! A subject's tree of Applications as Argo CD renders it, with nothing synced, and what follows from two such trees.

pub mod changes;
mod needs;
pub mod reach;
mod reads;
mod revision;

use std::collections::BTreeSet;

pub use reads::{Reads, Remote, asks_for_apis};
pub use revision::Change;

use crate::model::{ARGO, App, Json, Key, Object, location};

/// An Application with what it renders, or an ApplicationSet with the Applications that it generates.
#[derive(Clone, Debug)]
pub struct Node {
    pub definition: Object,
    /// An index into the survey's nodes.
    pub parent: Option<usize>,
    pub objects: Vec<Object>,
    /// Why its objects are not known.
    pub failure: Option<String>,
    pub reads: Reads,
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The root comes first, and a parent before its children. There are none if the subject does not exist.
    pub nodes: Vec<Node>,
    /// What the user's own files put beside the root: its Application and AppProjects.
    pub given: Vec<Object>,
    /// Objects that came out differently from a second render, of the Applications that got one.
    pub unstable: BTreeSet<Key>,
    /// The hosts and paths that were asked for in vain.
    pub unreachable: BTreeSet<(String, String)>,
    /// The `--repo-alias` values that something read.
    pub read_aliases: Vec<String>,
}

/// Whether the object becomes a node of its own.
pub fn is_node(object: &Object) -> bool {
    let key = object.key();
    key.is_application() || key.is(ARGO, "ApplicationSet")
}

impl Node {
    pub fn new(definition: Object) -> Self {
        Self { definition, parent: None, objects: Vec::new(), failure: None, reads: Reads::default() }
    }

    pub fn key(&self) -> Key {
        self.definition.key()
    }

    pub fn name(&self) -> &str {
        self.definition.name()
    }

    pub fn is_set(&self) -> bool {
        self.definition.kind() == "ApplicationSet"
    }

    pub fn uses_a_plugin(&self) -> bool {
        App(&self.definition).sources().iter().any(|source| source.has("/plugin"))
    }

    /// Whether a set has a generator of this name, at any depth.
    pub fn has_generator(&self, name: &str) -> bool {
        let mut pending: Vec<_> = self.definition.list("/spec/generators").iter().collect();
        while let Some(generator) = pending.pop() {
            if generator.get(name).is_some() {
                return true;
            }
            pending.extend(generator.list("/matrix/generators").iter().chain(generator.list("/merge/generators")));
        }
        false
    }

    /// A generator whose answer comes from outside the repository and the cluster.
    pub fn outside_generator(&self) -> Option<&'static str> {
        ["scmProvider", "pullRequest", "plugin", "clusterDecisionResource"].into_iter().find(|name| self.has_generator(name))
    }
}

impl Survey {
    pub fn find(&self, key: &Key) -> Option<&Node> {
        self.nodes.iter().find(|node| node.name() == key.name && node.key() == *key)
    }

    /// Nearest first.
    pub fn ancestors<'a>(&'a self, node: &Node) -> impl Iterator<Item = &'a Node> + use<'a> {
        let parent = |node: &Node| node.parent.map(|index| &self.nodes[index]);
        std::iter::successors(parent(node), move |node| parent(node))
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> + Clone {
        self.nodes.iter().flat_map(|node| &node.objects)
    }

    /// The objects of a node that its namesake in `other` has in another form.
    pub fn differing(node: &Node, other: &Self) -> Vec<Key> {
        let theirs = changes::by_key(other.find(&node.key()).into_iter().flat_map(|node| &node.objects));
        let own = changes::by_key(&node.objects).into_iter();
        own.filter(|(key, objects)| theirs.get(key).is_some_and(|others| others != objects)).map(|(key, _)| key).collect()
    }

    /// Whether something was asked of this repository, and it did not answer.
    pub fn is_unreachable(&self, url: &str) -> bool {
        let place = format!("{}/", location(url));
        // A registry is greeted at `/v2/` before any repository in it is named.
        let is_about_it = |(host, path): &(String, String)| match path.strip_prefix("/v2/") {
            Some("") => place.starts_with(&format!("{}/", location(host))),
            rest => format!("{}/{}", location(host), rest.unwrap_or(path).trim_start_matches('/'))
                .to_lowercase()
                .replace(".git/", "/")
                .starts_with(&place),
        };
        self.unreachable.iter().any(is_about_it)
    }
}

#[cfg(test)]
mod tests;
