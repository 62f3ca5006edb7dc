//! What the runner is to do about children that will not converge if they are left alone.

use super::Judge;
use super::evidence::waits::{Analysis, State, Wait};
use super::evidence::{Evidence, World, convergence, rollout};
use crate::history::Entry;
use crate::model::{App, Key, Object, position};

impl Judge {
    /// The Applications that only a person would sync, and that have been compared with what is now wanted.
    pub fn left_to_owners(&self, cluster: &str) -> impl Iterator<Item = App<'_>> {
        let world = self.world_of(cluster);
        world.held_apps().filter(move |app| {
            // The step itself syncs a root, unless that has to be hydrated first.
            let is_child = app.0.key() != world.root || app.dry_source().is_some();
            let is_ready = app.is_compared() && app.errors().all(|error| error.kind() == "SyncError") && !app.has_operation();
            let is_manual = !app.is_automated() && !rollout::is_in_a_rolling_set(world, *app) && !app.0.is_terminating();
            is_child && is_manual && is_ready && !app.revisions().is_empty() && convergence::is_on_target(world, *app)
        })
    }

    /// Those of the `unsynced` Applications whose turn has come. With `is_forced`, one goes first if none has it:
    /// what it waits for will not move any more, and must not hide its faults.
    pub fn next_to_sync(&self, cluster: &str, unsynced: &[Key], is_forced: bool) -> Vec<Key> {
        let world = self.world_of(cluster);
        let due: Vec<_> = unsynced.iter().filter(|key| has_its_turn(world, key, unsynced)).cloned().collect();
        let first = || unsynced.iter().min_by_key(|key| world.rendered(&member(world, key)).map(|(_, found)| position(found)));
        if due.is_empty() && is_forced { first().into_iter().cloned().collect() } else { due }
    }

    /// Whether nothing that the step waits for has a mover, though some of it may be failing again and again.
    pub fn is_at_rest(&self) -> bool {
        !self.sites.in_use().any(|site| Analysis::of(site).vertices.values().any(|vertex| matches!(vertex.state, State::Moving)))
    }

    /// An [`Entry::SetAside`] for each child that has never been synced, and cannot be here.
    pub fn unjudgeable_children(&self) -> Vec<Entry> {
        self.sites.in_use().flat_map(Self::unjudgeable_on).collect()
    }

    fn unjudgeable_on(site: &Evidence) -> Vec<Entry> {
        let (world, analysis) = (&site.world, Analysis::of(site));
        let is_untouched =
            |key: &Key| *key != world.root && world.objects.get(key).is_some_and(|app| App(app).phase().is_empty());
        let entries = analysis.vertices.iter().filter_map(|(wait, vertex)| match (wait, &vertex.state) {
            (Wait::App(app), State::Undecided) if is_untouched(app) && world.is_judged(app) => {
                Some(Entry::SetAside { app: app.clone(), why: vertex.says.clone(), is_unreachable: vertex.is_unreachable() })
            }
            _ => None,
        });
        entries.collect()
    }
}

/// What has the Application's place among its parent's manifests: itself, or the ApplicationSet that generated it.
fn member(world: &World, app: &Key) -> Key {
    world.objects.get(app).and_then(Object::owner).filter(|owner| owner.kind == "ApplicationSet").unwrap_or_else(|| app.clone())
}

/// Whether the parent has given it its present spec, and the children of earlier waves are done.
fn has_its_turn(world: &World, app: &Key, unsynced: &[Key]) -> bool {
    let own = member(world, app);
    let Some((parent, manifest)) = world.rendered(&own).filter(|(parent, _)| *parent != app) else { return true };
    let is_current = |parent: App| {
        let is_behind = parent.resource(&own).is_some_and(|resource| resource.is_out_of_sync());
        parent.is_compared() && convergence::is_on_target(world, parent) && !is_behind
    };
    let is_earlier = |other: App| {
        let theirs = world.rendered(&member(world, &other.0.key())).filter(|(holder, _)| *holder == parent);
        other.0.key() != *parent && theirs.is_some_and(|(_, theirs)| position(theirs) < position(manifest))
    };
    let is_done = |other: App| convergence::is_settled(world, other) && !unsynced.contains(&other.0.key());
    !unsynced.contains(parent)
        && world.objects.get(parent).map(App).is_none_or(is_current)
        && world.apps().filter(|other| is_earlier(*other)).all(is_done)
}
