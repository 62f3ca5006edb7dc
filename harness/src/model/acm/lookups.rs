//! What has been read from one cluster for the policies' sake, Secrets' values included.

use std::{collections::BTreeMap, fmt, sync::Arc};

use super::{Resolved, Unresolved};
use crate::model::{Key, Object, group_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Hub,
    Spoke,
}

/// A GET, or without a name a LIST.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub api_version: String,
    pub kind: String,
    /// To be ignored for a cluster-wide kind. Empty in a LIST means every namespace; with a name it finds nothing.
    pub namespace: String,
    pub name: String,
    /// A LIST's `labelSelector`, for the API server to read.
    pub selector: String,
}

impl Query {
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
            ..Self::default()
        }
    }

    pub fn key(&self) -> Key {
        Key::new(group_of(&self.api_version), &self.kind, &self.namespace, &self.name)
    }
}

impl fmt::Display for Query {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.key().fmt(out)
    }
}

#[derive(Clone)]
pub enum Answer {
    /// The cluster has no such kind in that version.
    Unserved,
    /// `objects` is empty for an object that does not exist.
    Served { is_namespaced: bool, objects: Vec<Object> },
}

/// Answers go stale, so start each round with an empty one.
#[derive(Clone, Default)]
pub struct Lookups(Arc<BTreeMap<Query, Answer>>);

impl Lookups {
    pub fn insert(&mut self, query: Query, answer: Answer) {
        Arc::make_mut(&mut self.0).insert(query, answer);
    }

    /// Whether the kind is namespaced, and what was found.
    pub(super) fn ask(&self, side: Side, query: Query) -> Resolved<(bool, &[Object])> {
        match self.0.get(&query) {
            None => Err(Unresolved::Needs(side, query)),
            Some(Answer::Unserved) => Err(Unresolved::Unserved(side, query)),
            Some(Answer::Served { is_namespaced, objects }) => Ok((*is_namespaced, objects)),
        }
    }
}
