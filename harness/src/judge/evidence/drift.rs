//! How objects depart from their manifests over time.
//!
//! Only Argo CD decides that an object differs, so its normalisations and `ignoreDifferences` hold.
//! Our own comparison only explains what it has decided.

use std::collections::BTreeMap;

use serde_json::Value;

use super::World;
use super::convergence::{is_left_to_administrator, is_tolerated};
use super::diff::{self, Difference};
use crate::history::{Entry, Record};
use crate::model::{App, Json, Key, Object, Step, Workload, is_hook};

/// How long `settle` holds when nothing is pending, in milliseconds.
const HOLD: u64 = 2_500;
/// Two periods of the autoscaler, which is the slowest of Kubernetes' own writers.
const SECOND_CHANCE: u64 = 35_000;

#[derive(Default)]
pub struct Track {
    pub app: Key,
    /// Self-heals since the last full sync. One is normal: the first comparison can be stale.
    pub heals: usize,
    /// Whether Argo CD has called it OutOfSync after a successful sync, in this step.
    pub noticed: bool,
    /// How a new render of the same source differed from the one before.
    pub rerendered: Vec<Difference>,
    /// Changes by others to fields that the manifest sets: when, what, and by whom.
    pub departures: Vec<(u64, Difference, Option<String>)>,
}

#[derive(Default)]
pub struct Drift {
    pub tracks: BTreeMap<Key, Track>,
    /// How a new render of the same source changed each hook. Argo CD does not compare those.
    pub rerendered_hooks: BTreeMap<Key, Vec<Difference>>,
    /// What each Application's last render was made from.
    inputs: BTreeMap<Key, Value>,
}

/// Where the live object lacks what the manifest sets, leaving out zero values that servers drop.
pub fn departures(manifest: &Object, live: &Object) -> Vec<Difference> {
    let is_dropped = |found: &Difference| found.wanted.is_null() || found.found.is_null() && diff::is_zero(&found.wanted);
    let mut all = diff::differences(manifest, live);
    all.retain(|found| !matches!(found.path[0].as_str(), "status" | "apiVersion"));
    // If nothing else differs, then a dropped zero is what Argo CD is objecting to.
    all.sort_by_key(is_dropped);
    all
}

/// The differences that Argo CD itself sees, where its comparison is on record.
pub fn as_compared(world: &World, key: &Key) -> Vec<Difference> {
    let Some((predicted, live)) = world.step.compared.get(key) else { return Vec::new() };
    let is_bookkeeping = |found: &Difference| match found.path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["metadata", "managedFields" | "resourceVersion" | "generation", ..] => true,
        [.., last] => last == "kubectl.kubernetes.io/last-applied-configuration",
        [] => true,
    };
    diff::exactly(predicted, live).into_iter().filter(|found| !is_bookkeeping(found)).collect()
}

impl Drift {
    pub fn observe(&mut self, world: &World, record: &Record) {
        let is_ours = matches!(world.current_step(), Some(Step::Edit(_) | Step::Apply(_) | Step::Run(_) | Step::Delete));
        // An administrator's change explains what happens to that object, and nothing about the others.
        let is_blind = is_ours && (world.is_format_1() || world.is_in(&Step::Delete));
        match &record.entry {
            Entry::StepStarted(info) => match world.header.steps.get(info.index) {
                Some(Step::Settle) if !is_blind => self.tracks.values_mut().for_each(|track| track.noticed = false),
                Some(next) if next.is_between_syncs() && !world.is_format_1() => {}
                _ => self.tracks.clear(),
            },
            Entry::Render { app, objects } => self.compare_renders(world, app, objects),
            Entry::Object(object) if !is_blind => {
                let (key, old) = (object.key(), world.objects.get(&object.key()));
                if key.is_application() && world.is_judged(&key) {
                    self.note_verdicts(old, App(object));
                }
                if let Some(((app, manifest), old)) =
                    world.rendered(&key).zip(old).filter(|(_, old)| old["spec"] != object["spec"] || !object.has("/spec"))
                {
                    let before = departures(manifest, old);
                    let new = departures(manifest, object)
                        .into_iter()
                        .find(|found| !before.iter().any(|known| known.path == found.path));
                    if let Some(new) = new {
                        let manager = diff::manager_of(object, &new.path);
                        self.track(&key, app).departures.push((record.at, new, manager));
                    }
                }
            }
            _ => {}
        }
        if is_ours && !is_blind {
            self.tracks.retain(|key, _| !world.touched.contains(key));
        }
    }

    fn track(&mut self, key: &Key, app: &Key) -> &mut Track {
        self.tracks.entry(key.clone()).or_insert_with(|| Track { app: app.clone(), ..Track::default() })
    }

    fn compare_renders(&mut self, world: &World, app: &Key, objects: &[Object]) {
        let Some(inputs) = world
            .objects
            .get(app)
            .map(|live| live.at("/status/sync"))
            .map(|sync| serde_json::json!([sync["comparedTo"], sync["revision"], sync["revisions"]]))
        else {
            return;
        };
        if self.inputs.insert(app.clone(), inputs.clone()) != Some(inputs) {
            self.rerendered_hooks.retain(|key, _| world.renderer.get(key) != Some(app));
            return self.tracks.retain(|_, track| track.app != *app);
        }
        // Earlier, a new render may differ because the cluster has gained a kind.
        for new in objects.iter().filter(|object| is_hook(object) && world.is_in(&Step::Settle)) {
            let differences = world.rendered(&new.key()).map(|(_, old)| diff::differences(old, new)).unwrap_or_default();
            let content: Vec<_> = differences.into_iter().filter(|difference| difference.path[0] != "metadata").collect();
            self.rerendered_hooks.extend((!content.is_empty()).then(|| (new.key(), content)));
        }
        for new in objects.iter().filter(|object| !is_hook(object)) {
            let differences = match world.renders.get(app).and_then(|render| render.get(&new.key())) {
                Some(old) => diff::differences(old, new),
                None => vec![Difference {
                    path: vec!["metadata".into(), "name".into()],
                    wanted: Value::Null,
                    found: new.name().into(),
                }],
            };
            if !differences.is_empty() {
                self.track(&new.key(), app).rerendered = differences;
            }
        }
    }

    fn note_verdicts(&mut self, old: Option<&Object>, app: App) {
        let key = app.0.key();
        let is_new_operation = app.0.has("/operation")
            && old.is_none_or(|old| !old.has("/operation"))
            && app.0.is_true("/operation/initiatedBy/automated");
        for healed in app.healing().filter(|_| is_new_operation) {
            let listed = app.resources().find(|known| known.key().kind == healed.kind && known.key().name == healed.name);
            // A heal names all that is not Synced, and a hook never is.
            if listed.is_some_and(|listed| listed.is_hook()) {
                continue;
            }
            let track = self.track(&listed.map_or(healed, |listed| listed.key()), &key);
            (track.heals, track.noticed) = (track.heals + 1, true);
        }
        if !app.has_operation() && app.phase() == "Succeeded" && app.operation_is_current() {
            for resource in app.resources().filter(|resource| resource.is_out_of_sync() && !resource.needs_pruning()) {
                self.track(&resource.key(), &key).noticed = true;
            }
        }
    }

    fn fights<'a>(&'a self, world: &'a World) -> impl Iterator<Item = &'a Track> {
        self.tracks
            .iter()
            .filter(|(key, track)| is_fought_over(world, key, track) && !is_tolerated(world, key))
            .map(|(_, track)| track)
    }

    pub fn is_fighting(&self, world: &World) -> bool {
        self.fights(world).next().is_some()
    }

    pub fn has_fight_in(&self, world: &World, app: &Key) -> bool {
        self.fights(world).any(|track| track.app == *app)
    }

    pub fn has_stayed_out_of_sync(&self, world: &World, app: &Key) -> bool {
        self.tracks.iter().any(|(key, track)| track.app == *app && is_left_out_of_sync(world, key, track))
    }

    /// Why `settle` should go on holding.
    pub fn pending(&self, world: &World) -> Option<String> {
        let held = world.now - world.step.started;
        let may_recur = |(key, track): &(&Key, &Track)| {
            track.heals > 0
                && !is_tolerated(world, key)
                && track.departures.last().is_some_and(|(at, ..)| world.now < at + SECOND_CHANCE)
        };
        let may_be_scaled = |key: &&Key| {
            let is_unmoved =
                self.tracks.get(key).is_none_or(|track| track.departures.last().is_none_or(|(at, ..)| world.now < at + HOLD));
            held < SECOND_CHANCE && is_unmoved && opposing_autoscaler(world, key).is_some()
        };
        let suspect =
            self.tracks.iter().find(may_recur).map(|(key, _)| key).or_else(|| world.renderer.keys().find(may_be_scaled));
        suspect.map(|key| format!("watching whether {key} is changed again")).or((held < HOLD).then(|| "holding".into()))
    }
}

/// The autoscaler that will never leave a workload at the number of replicas that its manifest pins.
pub fn opposing_autoscaler<'a>(world: &'a World, key: &'a Key) -> Option<&'a Object> {
    let pinned = Workload(world.rendered(key)?.1).replicas().filter(|pinned| *pinned > 0)?;
    let allows = |scaler: &Object| {
        (scaler.number("/spec/minReplicas").unwrap_or(1)..=scaler.number("/spec/maxReplicas").unwrap_or(1)).contains(&pinned)
    };
    let targets = |scaler: &&Object| {
        scaler.text("/spec/scaleTargetRef/kind") == key.kind && scaler.text("/spec/scaleTargetRef/name") == key.name
    };
    world
        .objects
        .in_namespace("autoscaling", "HorizontalPodAutoscaler", &key.namespace)
        .filter(targets)
        .find(|scaler| !allows(scaler))
}

/// Whether the object is proved to be changed back and forth for good.
pub fn is_fought_over(world: &World, key: &Key, track: &Track) -> bool {
    let is_explained =
        track.departures.len() >= 2 || !track.rerendered.is_empty() || super::platform::writer_of(world, key).is_some();
    let is_scaled = track.heals >= 1 && !track.departures.is_empty() && opposing_autoscaler(world, key).is_some();
    is_scaled || track.heals >= if is_explained { 2 } else { 3 }
}

/// OutOfSync after its sync, with no self-heal to come, and still so after a refresh.
pub fn is_left_out_of_sync(world: &World, key: &Key, track: &Track) -> bool {
    let is_idle =
        |app: &App| !app.heals_itself() && !app.has_operation() && app.phase() == "Succeeded" && app.operation_is_current();
    let differs = |app: App| {
        app.resource(key).is_some_and(|resource| resource.is_out_of_sync()) && !is_left_to_administrator(world, app, key)
    };
    track.noticed && world.objects.get(&track.app).map(App).filter(is_idle).is_some_and(differs)
}
