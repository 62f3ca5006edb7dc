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
pub struct Hooks {
    synced: BTreeMap<Key, FullSync>,
    /// The inputs and the hooks of each Application's last render.
    rendered: BTreeMap<Key, (Value, Vec<Object>)>,
    /// The hooks that two renders of the present inputs had alike, where there have been two.
    steady: BTreeMap<Key, Vec<Object>>,
}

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
            Entry::Render { app, .. } => {
                self.compare_renders(world, app);
                app.clone()
            }
            _ => return,
        };
        if let Some(app) = world.objects.get(&key).map(App).filter(|app| app.has_synced_in_full() && world.has_render_of(*app)) {
            let tasks = app.tasks().filter(|task| task.is_hook()).map(|task| task.key()).collect();
            let sync = FullSync { inputs: app.inputs(), hooks: of(world, &key).cloned().collect(), tasks };
            self.synced.insert(key, sync);
        }
    }

    fn compare_renders(&mut self, world: &World, app: &Key) {
        let Some(inputs) = world.objects.get(app).map(|live| App(live).inputs()) else { return };
        let hooks: Vec<_> = of(world, app).cloned().collect();
        match self.rendered.insert(app.clone(), (inputs.clone(), hooks.clone())).filter(|(before, _)| *before == inputs) {
            Some((_, earlier)) => {
                self.steady.insert(app.clone(), hooks.into_iter().filter(|hook| earlier.contains(hook)).collect())
            }
            None => self.steady.remove(app),
        };
    }

    /// Whether it is known to differ on each render, so that no comparison with what ran can tell anything.
    pub fn is_random(&self, app: &Key, hook: &Object) -> bool {
        self.steady.get(app).is_some_and(|steady| !steady.contains(hook))
    }

    pub fn run_of(&self, app: App, hook: &Object) -> HookRun {
        let (Some(sync), key) = (self.synced.get(&app.0.key()), hook.key()) else { return HookRun::Never };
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
