//! `drift`: an object will not stay as it was rendered. The finding has the field, both values and the cause.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{
    World, convergence::is_tolerated, diff, diff::Difference, drift, drift::Track, ownership, platform, words::named,
};
use crate::judge::fault::{Diagnosis, DriftCause, Fault};
use crate::model::{App, Code, Key, Object, Part, Step, Workload, is_hook};

const PULL_SECRETS: &str = "imagePullSecrets";

pub struct Drift;

impl Rule for Drift {
    fn claim(&self) -> ClaimName {
        ClaimName::Stable
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, tracks) = (end.world, &end.evidence.drift.tracks);
        let is_settling = world.is_in(&Step::Settle);
        if !world.must_converge() || world.is_format_1() && end.reached && !is_settling {
            return Answer::default();
        }
        let is_disturbed = |key: &Key| tracks.get(key).is_some_and(|track| track.heals > 0 || track.noticed);
        let expires = |job: &&Object| job.kind() == "Job" && !is_hook(job) && Workload(job).time_to_live().is_some();
        let expiring: Vec<_> =
            world.manifests().map(|(_, job)| job).filter(expires).filter(|job| is_settling || is_disturbed(&job.key())).collect();
        let shared = ownership::shared(world);
        let is_own_matter = |key: &Key| !shared.contains_key(key) && expiring.iter().all(|job| job.key() != *key);
        let mut drifting: Vec<_> = tracks.iter().filter(|(key, track)| is_own_matter(key) && drifts(world, key, track)).collect();
        // A checksum annotation only follows the Secret that it sums.
        drifting.sort_by_key(|(key, _)| key.kind != "Secret");
        let faults = drifting.into_iter().map(|(key, track)| describe(world, key, track));
        let answer = Answer::faults(faults.chain(expiring.iter().map(|job| expiring_job(world, job))));
        if is_settling { answer.showing("a new render changed nothing, and nobody fought over a field") } else { answer }
    }
}

fn drifts(world: &World, key: &Key, track: &Track) -> bool {
    let is_random = world.is_in(&Step::Settle) && track.noticed && !track.rerendered.is_empty();
    // The step has ended on the strength of an allowance, which must then fit what is really happening.
    let differs = |app: App| app.resource(key).is_some_and(|resource| resource.is_out_of_sync());
    let was_waved_through = !world.is_format_1()
        && track.noticed
        && is_tolerated(world, key)
        && world.objects.get(&track.app).map(App).is_some_and(differs);
    // A heal makes it Synced for a moment, in which the step may end.
    let is_rewritten = track.noticed
        && !is_tolerated(world, key)
        && by_platform(world, key, track).is_some_and(|(found, ..)| !may_be_ignored(world, key, track, &found));
    is_random
        || is_rewritten
        || was_waved_through
        || drift::is_fought_over(world, key, track)
        || drift::is_left_out_of_sync(world, key, track)
}

/// The status that comes with the end of a sync is stale, so only `settle` shows that ignoring a field did not help.
fn may_be_ignored(world: &World, key: &Key, track: &Track, found: &Difference) -> bool {
    let ignores = |app: &Object| App(app).ignores(key, &found.pointer());
    !world.is_in(&Step::Settle) && (world.is_ignored_by_settings(key) || world.objects.get(&track.app).is_some_and(ignores))
}

fn expiring_job(world: &World, job: &Object) -> Fault {
    let (key, seconds) = (job.key(), Workload(job).time_to_live().unwrap_or_default());
    let message = format!(
        "{} expires: spec.ttlSecondsAfterFinished has Kubernetes delete it {seconds} s after it ends\n  so it is OutOfSync from then on, or with self-heal runs again for ever",
        named(world, &key)
    );
    Fault::new(Code::Drift, message, [&key], Diagnosis::ExpiringJob).at("ttlSecondsAfterFinished")
}

fn describe(world: &World, key: &Key, track: &Track) -> Fault {
    let name = named(world, key);
    let Some((difference, words, cause)) = by_platform(world, key, track).or_else(|| cause_of(world, key, track)) else {
        let deleted = if world.objects.get(key).is_none() { "\n  something keeps deleting it" } else { "" };
        let message = format!("{name} does not stay Synced, although its syncs succeed{deleted}");
        return Fault::new(Code::Drift, message, [key, &track.app], Diagnosis::UnexplainedDrift);
    };
    let effect =
        if track.heals > 0 { format!("healed it {} time(s), and would go on", track.heals) } else { "stays OutOfSync".into() };
    let message = format!("{} of {name} {words}{}\n  so {} {effect}", difference.field(), difference.lines(), track.app);
    let compared = drift::as_compared(world, key);
    let seen = track.rerendered.iter().chain(track.departures.iter().map(|(_, difference, _)| difference));
    let all =
        seen.chain([&difference]).chain(compared.iter().filter(|_| track.rerendered.is_empty() && track.departures.is_empty()));
    // What OpenShift adds to a list may stand anywhere in it.
    let pointer = |found: &Difference| match found.path.first().filter(|field| *field == PULL_SECRETS) {
        Some(list) => format!("/{list}"),
        None => found.pointer(),
    };
    let diagnosis = match difference.pointer().as_str() {
        // An object with a new name is another object, so no difference can be ignored.
        "/metadata/name" => Diagnosis::RandomName,
        _ => Diagnosis::Drift { object: key.clone(), cause, pointers: all.map(pointer).collect() },
    };
    Fault::new(Code::Drift, message, [key, &track.app], diagnosis).at_path(&difference.path)
}

/// The difference that Argo CD sees, if it lies in what a part of OpenShift writes.
fn by_platform(world: &World, key: &Key, track: &Track) -> Option<(Difference, String, DriftCause)> {
    let part = platform::writer_of(world, key).filter(|_| track.rerendered.is_empty())?;
    let (manifest, live) = (world.rendered(key)?.1, world.objects.get(key)?);
    let is_injected = |found: &Difference| {
        live["data"]["ca-bundle.crt"].is_null() || found.path.get(1).is_none_or(|name| name == "ca-bundle.crt")
    };
    let is_its = |found: &Difference| match part {
        Part::PullSecrets => found.path[0] == PULL_SECRETS,
        Part::Routes => found.path[0] == "spec" && !found.wanted.is_null() && diff::is_zero(&found.wanted),
        _ => {
            key.kind == "ConfigMap" && found.path[0] == "data" && is_injected(found)
                || found.path.iter().any(|field| field == "caBundle")
        }
    };
    // Between a heal and OpenShift's answer the two are equal, so the list is taken whole.
    let list = (part == Part::PullSecrets && manifest[PULL_SECRETS].is_array()).then(|| Difference {
        path: vec![PULL_SECRETS.into()],
        wanted: manifest[PULL_SECRETS].clone(),
        found: live[PULL_SECRETS].clone(),
    });
    let seen = track.departures.iter().map(|(_, difference, _)| difference.clone());
    let difference = list
        .into_iter()
        .chain(seen)
        .chain(drift::as_compared(world, key))
        .chain(drift::departures(manifest, live))
        .find(is_its)?;
    Some((difference, "is rewritten by OpenShift".into(), DriftCause::Platform(part)))
}

fn cause_of(world: &World, key: &Key, track: &Track) -> Option<(Difference, String, DriftCause)> {
    if let Some(difference) = track.rerendered.first() {
        return Some((difference.clone(), "is different on each render".into(), DriftCause::Random));
    }
    if let Some((_, difference, manager)) = track.departures.last() {
        let writer = manager.as_ref().or(world.writers.get(key).filter(|user| **user != world.header.controller));
        let scaler = drift::opposing_autoscaler(world, key).map(|scaler| format!(", for {}", named(world, &scaler.key())));
        let words = format!("is changed by {}{}", writer.map_or("another writer", String::as_str), scaler.unwrap_or_default());
        return Some((difference.clone(), words, DriftCause::OtherWriter));
    }
    let live = world.objects.get(key)?;
    let guessed = || drift::departures(world.rendered(key)?.1, live).into_iter().next();
    let standing = drift::as_compared(world, key).into_iter().next().or_else(guessed)?;
    Some(match diff::manager_of(live, &standing.path) {
        Some(manager) => (standing, format!("is changed by {manager}"), DriftCause::OtherWriter),
        None if standing.found.is_null() => (standing, "is dropped by the server".into(), DriftCause::Dropped),
        None if standing.wanted.is_null() => (standing, "is added by the server".into(), DriftCause::Normalised),
        None => (standing, "is normalised by the server".into(), DriftCause::Normalised),
    })
}
