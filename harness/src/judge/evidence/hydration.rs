//! Applications with a `sourceHydrator`. Where no hydrator runs, Argo CD reads only their sync branch.
//! That is missing, or holds what an earlier commit rendered to: it says nothing of the subject, good or bad.

use std::collections::BTreeSet;

use super::{World, words::named};
use crate::model::{App, Json, Key, ManagedResource, Task};

/// Such an Application is never settled, so that no later step builds on its old manifests.
pub fn is_unhydrated(world: &World, app: App) -> bool {
    app.dry_source().is_some() && !world.features.hydrates && !world.is_format_1() && world.is_judged(&app.0.key())
}

/// Whether a hydrator runs, and has yet to write what the Application's spec asks for.
pub fn is_pending(world: &World, app: App) -> bool {
    app.dry_source().is_some()
        && world.features.hydrates
        && app.hydration().is_none_or(|operation| operation["phase"] != "Hydrated")
}

/// An unhydrated Application, and what its sync branch has brought into the cluster.
pub struct Unhydrated<'a> {
    app: App<'a>,
    /// Itself, and what it and its descendants manage.
    keys: BTreeSet<Key>,
}

pub fn unhydrated(world: &World) -> impl Iterator<Item = Unhydrated<'_>> {
    world.apps().filter(|app| is_unhydrated(world, *app)).map(|app| Unhydrated::of(world, app))
}

/// Why nothing can be said of this object, if it is an unhydrated Application or came from one.
pub fn doubt_about(world: &World, key: &Key) -> Option<String> {
    unhydrated(world).find(|found| found.covers(world, key)).map(|found| found.doubt(world))
}

impl<'a> Unhydrated<'a> {
    fn of(world: &World, app: App<'a>) -> Self {
        let (mut keys, mut pending) = (BTreeSet::new(), vec![app.0.key()]);
        while let Some(key) = pending.pop() {
            if keys.insert(key.clone()) {
                pending.extend(brought_by(world, &key));
            }
        }
        Self { app, keys }
    }

    fn covers(&self, world: &World, key: &Key) -> bool {
        let lineage = world.objects.get(key).map_or_else(|| vec![key.clone()], |object| world.objects.lineage(object));
        // The audit log does not name an object whose creation was refused.
        let may_be = |known: &Key| key.name.is_empty() && known.is(&key.group, &key.kind) && known.namespace == key.namespace;
        lineage.iter().any(|owner| self.keys.contains(owner)) || self.keys.iter().any(may_be)
    }

    pub fn doubt(&self, world: &World) -> String {
        let (key, hydrator) = (self.app.0.key(), self.app.0.at("/spec/sourceHydrator"));
        let [url, path, branch] =
            ["/drySource/repoURL", "/drySource/path", "/syncSource/targetBranch"].map(|field| hydrator.text(field));
        let stub =
            if key == world.root { String::new() } else { format!(", and stand in for it here with --stub-child {}", key.name) };
        format!(
            "{} has a `sourceHydrator`, and no hydrator runs here, so the branch {branch} does not hold the manifests under test. \
             Check its `drySource` ({path} in {url}) as a subject{stub}",
            named(world, &key)
        )
    }
}

/// What an Application manages or has tried to, or what an ApplicationSet has generated.
fn brought_by(world: &World, key: &Key) -> Vec<Key> {
    match world.objects.get(key) {
        Some(app) if key.is_application() => {
            let listed = App(app).resources().map(ManagedResource::key).chain(App(app).tasks().map(Task::key));
            let rendered = world.renders.get(key).into_iter().flat_map(|render| render.keys().cloned());
            let failed = world.step.failures.iter().filter(|failure| failure.app == *key).map(|failure| failure.object.clone());
            listed.chain(rendered).chain(failed).collect()
        }
        Some(_) if key.kind == "ApplicationSet" => {
            world.apps().filter(|app| app.0.owner().as_ref() == Some(key)).map(|app| app.0.key()).collect()
        }
        _ => Vec::new(),
    }
}
