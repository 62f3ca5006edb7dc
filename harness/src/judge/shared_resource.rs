//! `shared-resource`: two Applications manage one object.

use std::collections::{BTreeMap, BTreeSet};

use super::Finding;
use super::finding::{named, some_of};
use crate::judge::World;
use crate::model::{Code, Json, Key};

/// Each object that more than one Application wants, with those Applications.
pub fn claims(world: &World) -> BTreeMap<Key, BTreeSet<Key>> {
    let mut claims: BTreeMap<Key, BTreeSet<Key>> = BTreeMap::new();
    // A status that is stale, or an object that is only waiting to be pruned, is no claim.
    for app in world.apps().filter(|app| app.is_compared() && !app.0.is_terminating()) {
        for resource in
            app.resources().iter().filter(|resource| !resource.is_true("/hook") && !resource.is_true("/requiresPruning"))
        {
            claims.entry(Key::referred_by(resource)).or_default().insert(app.0.key());
        }
    }
    // While a parent is syncing, an object may be on its way from one child to another.
    let is_handing_over = || {
        world.current_step() == Some(&crate::model::Step::Upgrade)
            && world.apps().any(|app| app.has_operation() && !app.is_backing_off())
    };
    claims.retain(|_, apps| apps.len() > 1 && !is_handing_over());
    claims
}

/// The Applications in a fight that the user has not accepted.
pub fn rivals(world: &World) -> BTreeSet<Key> {
    claims(world)
        .into_iter()
        .filter(|(object, _)| !super::convergence::is_tolerated(world, object))
        .flat_map(|(_, apps)| apps)
        .collect()
}

pub fn findings(world: &World) -> Vec<Finding> {
    let finding = |(object, apps): (Key, BTreeSet<Key>)| {
        let message = format!(
            "{} is managed by {} at once\n  so they take it from each other on every sync",
            named(world, &object),
            some_of(&apps)
        );
        Finding::new(world, Code::SharedResource, message, [&object].into_iter().chain(&apps))
            .advise("Leave it in one Application, or give each copy its own name.")
    };
    claims(world).into_iter().map(finding).collect()
}
