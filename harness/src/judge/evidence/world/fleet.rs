//! What one cluster's world knows of the others.

use std::collections::{BTreeMap, BTreeSet};

use super::World;
use crate::model::fleet::{Place, Spoke};
use crate::model::{App, Key, Object, Store};

#[derive(Default)]
pub struct Fleet {
    /// Where the hub's Applications go, if not to the hub itself.
    pub places: BTreeMap<Key, Place>,
    /// The spokes that have joined. A spoke knows only itself.
    pub spokes: Vec<Spoke>,
    /// Of the hub: the Applications that their spoke finds settled.
    pub settled_away: BTreeSet<Key>,
    /// Of the hub: what has been rendered for any cluster since the first spoke joined.
    pub rendered: BTreeMap<Key, Object>,
    /// Of the hub: the `--keep-uid` patterns that named an object on a spoke when the step began.
    pub kept_away: BTreeSet<String>,
    /// Of the hub: whether the step's edit was made on a spoke.
    pub is_edited_away: bool,
    /// Of the hub: whether a spoke has simulated a pod that could have written to its API.
    pub has_simulated_pods_away: bool,
    /// Of a spoke that the hub's Argo CD looks after: that one's projects and argocd-cm.
    pub settings: Store,
    /// Of a spoke: the hub's stubbed children, any of which might have come here.
    pub stubbed: Vec<Key>,
}

impl World {
    pub fn is_spoke(&self) -> bool {
        !self.cluster.is_empty()
    }

    /// Whether this is the hub, and the Application is judged on a spoke.
    pub fn is_away(&self, app: &Key) -> bool {
        !self.is_spoke() && matches!(self.fleet.places.get(app), Some(Place::Spoke(_)))
    }

    /// Whether this is a spoke, and the Application itself is on the hub.
    pub fn is_visiting(&self, app: &Key) -> bool {
        self.is_spoke() && matches!(self.fleet.places.get(app), Some(Place::Spoke(name)) if *name == self.cluster)
    }

    /// The Applications that this cluster's own Argo CD looks after, wherever they go.
    pub fn held_apps(&self) -> impl Iterator<Item = App<'_>> {
        self.apps().filter(|app| !self.is_stubbed(&app.0.key()) && !self.is_visiting(&app.0.key()))
    }

    pub fn as_spoke(&self) -> Option<&Spoke> {
        self.fleet.spokes.first().filter(|_| self.is_spoke())
    }

    /// Whether a controller runs on this very cluster.
    pub fn has_argocd(&self) -> bool {
        self.as_spoke().is_none_or(|spoke| spoke.pulls)
    }

    /// Where the projects and argocd-cm are that decide how this cluster's objects are treated.
    pub(super) fn settings(&self) -> &Store {
        if self.has_argocd() { &self.objects } else { &self.fleet.settings }
    }

    /// The children that were stood in for, here or on the hub.
    pub fn stubbed_children(&self) -> impl Iterator<Item = Key> {
        self.apps().map(|app| app.0.key()).filter(|key| self.is_stubbed(key)).chain(self.fleet.stubbed.iter().cloned())
    }
}
