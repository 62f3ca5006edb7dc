//! Objects that several Applications manage.

use std::collections::{BTreeMap, BTreeSet};

use super::World;
use crate::model::{Key, ManagedResource, Step};

/// Each object that more than one Application wants, with those Applications.
pub fn shared(world: &World) -> BTreeMap<Key, BTreeSet<Key>> {
    let mut managers: BTreeMap<Key, BTreeSet<Key>> = BTreeMap::new();
    // A status that is stale, or an object that is only waiting to be pruned, is no claim.
    for app in world.apps().filter(|app| app.is_compared() && !app.0.is_terminating()) {
        for resource in app.resources().filter(|resource| is_wanted(*resource)) {
            managers.entry(resource.key()).or_default().insert(app.0.key());
        }
    }
    // While a parent is syncing, an object may be on its way from one child to another.
    let is_handing_over = || world.is_in(&Step::Upgrade) && world.apps().any(|app| app.has_operation() && !app.is_backing_off());
    managers.retain(|_, apps| apps.len() > 1 && !is_handing_over());
    managers
}

/// The Applications in a fight that the user has not accepted.
pub fn rivals(world: &World) -> BTreeSet<Key> {
    shared(world)
        .into_iter()
        .filter(|(object, _)| !super::convergence::is_tolerated(world, object))
        .flat_map(|(_, apps)| apps)
        .collect()
}

/// Unlike [`shared`], this also holds while the object may be changing hands.
pub fn is_shared(world: &World, key: &Key) -> bool {
    world.apps().filter(|app| app.resource(key).is_some_and(is_wanted)).count() > 1
}

fn is_wanted(resource: ManagedResource) -> bool {
    !resource.is_hook() && !resource.needs_pruning()
}
