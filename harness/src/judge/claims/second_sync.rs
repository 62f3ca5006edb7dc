//! `drift`: a second sync of the same version changes something, which Argo CD's comparison does not show.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, diff, diff::Difference, rbac, words::named};
use crate::judge::fault::{Diagnosis, DriftCause, Fault};
use crate::model::{App, Code, Key, Object, Step, Workload, is_hook, workload};

pub struct SecondSync;

impl Rule for SecondSync {
    fn claim(&self) -> ClaimName {
        ClaimName::Stable
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders, EvidenceKind::Audit, EvidenceKind::Barriers]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, drift) = (end.world, &end.evidence.drift);
        if !end.is_converged() {
            return Answer::default();
        }
        // A run is new each time by design, and a hook that is deleted again leaves nothing to differ.
        let lasts = |key: &Key| world.objects.get(key).is_some_and(|live| !Workload(live).runs_once() && !live.is_terminating());
        let random = drift.rerendered_hooks.iter().filter(|(key, _)| lasts(key)).map(|(key, differences)| {
    let (field, name, lines) = (differences[0].field(), named(world, key), differences[0].lines());
    let message = format!("{field} of the hook {name} is different on each render{lines}\n  so a sync replaces it, while running pods keep the old value");
    Fault::new(Code::Drift, message, [key], Diagnosis::RandomHook)
});
        if !world.is_in(&Step::Resync) || !world.step.began_converged {
            let answer = Answer { notes: hidden_randomness(end).collect(), ..Answer::faults(random) };
            return if world.is_in(&Step::Settle) { answer } else { Answer::default() };
        }
        let is_new_matter = |key: &Key| {
            let has_drifted =
                drift.tracks.get(key).is_some_and(|track| track.noticed) || drift.rerendered_hooks.contains_key(key);
            lasts(key) && !has_drifted && !world.touched.contains(key) && !world.baseline.contains(key)
        };
        let changed = world.step.before.iter().filter(|(key, _)| is_new_matter(key));
        Answer::faults(changed.filter_map(|(key, old)| change_of(world, old, world.objects.get(key)?)))
            .showing("a second sync changed nothing")
    }
}

/// The user has told Argo CD to overlook these, so they are no finding until a sync is seen to change them.
fn hidden_randomness(end: &StepEnd) -> impl Iterator<Item = String> {
    let is_respected =
        |app: &Key| end.world.objects.get(app).is_some_and(|app| App(app).has_sync_option("RespectIgnoreDifferences=true"));
    let tracks = end.evidence.drift.tracks.iter().filter(move |(_, track)| !track.noticed && !is_respected(&track.app));
    tracks.filter_map(|(key, track)| {
        let (field, name) = (track.rerendered.first()?.field(), named(end.world, key));
        Some(format!(
            "{field} of {name} is different on each render. Without RespectIgnoreDifferences=true, the next sync rewrites it"
        ))
    })
}

fn change_of(world: &World, old: &Object, new: &Object) -> Option<Fault> {
    let key = old.key();
    let manifest = world.rendered(&key).map(|(_, manifest)| manifest);
    if old.version() == new.version() || manifest.is_none() && key.kind != "Secret" {
        return None;
    }
    let is_rendered =
        |change: &Difference| manifest.is_some_and(|manifest| manifest.pointer(&change.pointer()) == Some(&change.found));
    let is_content = |change: &&Difference| !matches!(change.path[0].as_str(), "metadata" | "status") && !change.found.is_null();
    let is_wiped = |change: &&Difference| manifest.is_some() && change.path[0] == "data" && change.found.is_null();
    let changes = diff::differences(old, new);
    let (change, why, diagnosis) = match changes.iter().filter(is_content).find(|change| is_rendered(change)) {
        Some(change) if manifest.is_some_and(is_hook) => {
            (change, "it is a hook, so each sync makes it anew".into(), Diagnosis::RandomHook)
        }
        Some(change) => {
            let diagnosis = Diagnosis::Drift {
                object: key.clone(),
                cause: DriftCause::IgnoredButWritten,
                pointers: [change.pointer()].into(),
            };
            (change, "Argo CD called it Synced, and the sync wrote it all the same".into(), diagnosis)
        }
        None if let Some(wiped) = changes.iter().find(is_wiped) => {
            (wiped, "something had written it there, and the sync made the object anew".into(), Diagnosis::Wiped)
        }
        None => {
            let change = changes.iter().filter(is_content).find(|change| key.kind == "Secret" && change.path[0] == "data")?;
            let reader = lasting_reader(world, &key).filter(|_| was_written_by_hook(world, &key))?;
            (
                change,
                format!("a hook writes it anew on each sync, while the pods of {reader} keep the old value"),
                Diagnosis::RewrittenByHook,
            )
        }
    };
    let message = format!("a second sync changed {} of {}{}\n  {why}", change.field(), named(world, &key), change.lines());
    Some(Fault::new(Code::Drift, message, [&key], diagnosis))
}

fn was_written_by_hook(world: &World, key: &Key) -> bool {
    let writer = world.writers.get(key).map(|user| rbac::account_of(user));
    writer.is_some() && world.manifests().any(|(_, manifest)| is_hook(manifest) && workload::account(manifest) == writer)
}

/// A workload that outlives the sync, and cannot start without the Secret.
fn lasting_reader(world: &World, secret: &Key) -> Option<Key> {
    let lasting = world
        .manifests()
        .filter_map(|(_, manifest)| Workload::of(manifest))
        .filter(|found| !found.runs_once() && !is_hook(found.0));
    let reads =
        |found: &Workload| workload::unmet(&found.pod(), &Default::default()).iter().any(|unmet| unmet.need.object == *secret);
    lasting.filter(|found| found.0.kind() != "CronJob").find(reads).map(|found| found.0.key())
}
