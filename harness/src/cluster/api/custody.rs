//! On a cluster of the user's own: what was there before us, which no write may reach, and what we have made since.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Api;
use crate::error::Refusal;
use crate::model::Key;

#[derive(Default)]
pub struct Custody {
    pub before: HashSet<Key>,
    made: Mutex<BTreeSet<Key>>,
}

impl Custody {
    pub fn new(before: HashSet<Key>, made: BTreeSet<Key>) -> Self {
        Self { before, made: made.into() }
    }

    pub fn made(&self) -> MutexGuard<'_, BTreeSet<Key>> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Api {
    pub fn in_custody(&self, custody: Arc<Custody>) -> Self {
        Self { custody: Some(custody), ..self.clone() }
    }

    /// As a list has it: charts often give a namespace to a kind that has none.
    pub fn listed(&self, key: &Key) -> Key {
        let is_cluster_wide = self.known(&key.group, &key.kind).is_some_and(|kind| !kind.namespaced);
        Key { namespace: if is_cluster_wide { String::new() } else { key.namespace.clone() }, ..key.clone() }
    }

    /// Whether the object was there before us.
    pub fn spares(&self, key: &Key) -> bool {
        self.custody.as_ref().is_some_and(|custody| custody.before.contains(&self.listed(key)))
    }

    pub(super) fn refusal_to_change(&self, key: &Key) -> Option<Refusal> {
        let message = || format!("the cluster already holds {key}, and syncproof changes only what it made");
        self.spares(key).then(|| Refusal { code: http::StatusCode::FORBIDDEN.as_u16(), message: message() })
    }

    /// Notes that the object is ours to remove. Says whether that is news.
    pub fn claim(&self, key: &Key) -> bool {
        !self.spares(key) && self.custody.as_ref().is_some_and(|custody| custody.made().insert(self.listed(key)))
    }

    pub(super) fn disclaim(&self, key: &Key) {
        self.custody.iter().for_each(|custody| drop(custody.made().take(&self.listed(key))));
    }
}
