//! Which hooks have run, and as what. Argo CD compares no hook, so its status does not say.

use std::collections::BTreeMap;

use serde_json::Value;

use super::World;
use crate::history::{Entry, Record};
use crate::model::{App, Key, Object, is_hook, position};

/// An Application's last sync that ran hooks and succeeded.
struct FullSync {
    inputs: Value,
    hooks: Vec<Object>,
    /// The hooks that it reported on.
    tasks: Vec<Key>,
}

#[derive(Default)]
pub struct Hooks(BTreeMap<Key, FullSync>);

#[derive(PartialEq)]
pub enum HookRun {
    AsRendered,
    /// It ran as an earlier version rendered it.
    Outdated,
    /// The sync that should have run it left it out.
    LeftOut,
    Never,
}

/// The hooks of an Application that a successful sync applies.
pub fn of<'a>(world: &'a World, app: &Key) -> impl Iterator<Item = &'a Object> + use<'a> {
    let manifests = world.renders.get(app).into_iter().flat_map(|render| render.values());
    manifests.filter(|manifest| is_hook(manifest) && position(manifest).is_some())
}

impl Hooks {
    pub fn observe(&mut self, world: &World, record: &Record) {
        let key = match &record.entry {
            Entry::Object(object) if object.kind() == "Application" => object.key(),
            Entry::Render { app, .. } => app.clone(),
            _ => return,
        };
        if let Some(app) = world.objects.get(&key).map(App).filter(|app| app.has_synced_in_full() && world.has_render_of(*app)) {
            let tasks = app.tasks().filter(|task| task.is_hook()).map(|task| task.key()).collect();
            let sync = FullSync { inputs: app.inputs(), hooks: of(world, &key).cloned().collect(), tasks };
            self.0.insert(key, sync);
        }
    }

    pub fn run_of(&self, app: App, hook: &Object) -> HookRun {
        let (Some(sync), key) = (self.0.get(&app.0.key()), hook.key()) else { return HookRun::Never };
        if sync.inputs == app.inputs() || sync.hooks.contains(hook) {
            // By kind, because a name may be generated or random, and Argo CD leaves out only whole kinds.
            let was_reported = sync.tasks.iter().any(|task| task.is(&key.group, &key.kind));
            if was_reported { HookRun::AsRendered } else { HookRun::LeftOut }
        } else if sync.hooks.iter().any(|old| old.key() == key) {
            HookRun::Outdated
        } else {
            HookRun::Never
        }
    }
}
