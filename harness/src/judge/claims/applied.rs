//! `not-applied`: every rendered object is live as rendered, or there is a reason why not.
//!
//! Synced does not show that. Argo CD leaves out some kinds and some hooks, keeps one of two copies, and does not
//! compare a field that Kubernetes does not know.

use std::collections::BTreeSet;

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, diff, diff::Difference, platform, words::named, words::some_of};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{App, Code, Json, Key, Object, UNRECORDED, hook_words, is_hook, position};

pub struct Applied;

impl Rule for Applied {
    fn claim(&self) -> ClaimName {
        ClaimName::Applied
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders, EvidenceKind::Barriers]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        if !end.is_converged() {
            return Answer::default();
        }
        let (mut answer, mut count) = (Answer::default(), 0);
        for app in world.judged_apps().filter(|app| world.has_render_of(*app)) {
            let key = app.0.key();
            let managed: BTreeSet<Key> =
                app.resources().filter(|resource| !resource.is_hook()).map(|resource| resource.key()).collect();
            for (rendered, manifest) in &world.renders[&key] {
                // A kind that was unknown when it was rendered was taken to be namespaced.
                let cluster_wide = Key { namespace: String::new(), ..rendered.clone() };
                // Argo CD lists an object that it is told to skip, though it applies none.
                let is_skipped = hook_words(manifest) == ["Skip"];
                match managed.get(rendered).or(managed.get(&cluster_wide)).filter(|_| !is_skipped) {
                    Some(live) => {
                        count += 1;
                        account_for_managed(world, app, manifest, live, &mut answer);
                    }
                    None => account_for_unmanaged(world, &key, manifest, &mut answer),
                }
            }
            world.shadowed[&key].iter().for_each(|copy| account_for_copy(world, app, copy, &mut answer));
        }
        answer.showing(format!("{count} object(s) are live as rendered"))
    }
}

fn account_for_managed(world: &World, app: App, manifest: &Object, key: &Key, answer: &mut Answer) {
    let Some(live) = world.objects.get(key) else {
        // One that has been live is a matter of deletions. For a kind that is not recorded, Argo CD's word must do.
        let is_recorded = world.definition_of(key).is_some() || key.is_built_in() && !UNRECORDED.contains(&key.kind.as_str());
        let is_unseen = is_recorded && !world.ever_live.contains(key);
        return answer
            .doubts
            .extend(is_unseen.then(|| format!("Argo CD calls {key} Synced, but the history has no such object")));
    };
    // What OpenShift removes from a ConfigMap is drift, though Argo CD calls it Synced for a moment after each heal.
    let is_rewritten = key.kind == "ConfigMap" && platform::writer_of(world, key).is_some();
    let is_drifting = is_rewritten || app.resource(key).is_some_and(|resource| resource.is_out_of_sync());
    // Fields have other names in other versions.
    if live["apiVersion"] != manifest["apiVersion"] || world.touched.contains(key) || is_drifting {
        return;
    }
    let is_explained = |absent: &Difference| app.ignores(key, &absent.pointer()) || world.is_ignored_by_settings(key);
    let dropped: Vec<_> = diff::absent_fields(manifest, live).into_iter().filter(|absent| !is_explained(absent)).collect();
    if let Some(first) = dropped.first() {
        let (fields, name) = (some_of(dropped.iter().map(Difference::field)), named(world, &manifest.key()));
        let message = format!("{fields} of {name} is not in the live object{}\n  yet Argo CD calls it Synced", first.lines());
        answer
            .faults
            .push(Fault::new(Code::NotApplied, message, [&manifest.key()], Diagnosis::DroppedField).at_path(&first.path));
    }
}

fn account_for_unmanaged(world: &World, app: &Key, manifest: &Object, answer: &mut Answer) {
    let (key, words) = (manifest.key(), hook_words(manifest));
    let name = named(world, &key);
    let has = |known: &[&str]| words.iter().any(|word| known.contains(word));
    let mut fault = |why: String, diagnosis| {
        let message = format!("{name} is never applied: {why}\n  yet {app} is Synced and Healthy");
        answer.faults.push(Fault::new(Code::NotApplied, message, [&key, app], diagnosis).at("annotations"));
    };
    if !is_hook(manifest) {
        fault(format!("Argo CD leaves out every {}", key.kind), Diagnosis::Excluded);
    } else if position(manifest).is_some()
        || has(&["Skip", "SyncFail", "PostDelete", "post-delete", "test", "test-success", "test-failure"])
    {
        // It has its own moment, or its author has said that a sync is not it.
    } else if has(&["PreDelete", "pre-delete"]) {
        let note = format!("{name} is a pre-delete hook, which Argo CD runs only from 3.3 on");
        answer.notes.extend((!world.argocd_is_at_least([3, 3])).then_some(note));
    } else if has(&["pre-rollback", "post-rollback"]) {
        answer.notes.push(format!("{name} is a rollback hook, which Argo CD never runs"));
    } else {
        fault(format!("it is marked as a hook, and Argo CD knows no hook called `{}`", words.join(",")), Diagnosis::UnknownHook);
    }
}

/// Of two manifests with one name, only the later counts.
fn account_for_copy(world: &World, app: App, copy: &Object, answer: &mut Answer) {
    let (key, app_key) = (copy.key(), app.0.key());
    let (name, kept) = (named(world, &key), &world.renders[&app_key][&key]);
    // A generated name is no name, and a copy that no sync would apply is no loss.
    if !copy.has("/metadata/name") || position(copy).is_none() {
        return;
    }
    if position(kept).is_none() {
        let message =
            format!("{name} is never applied: a hook that no sync runs has the same name, and Argo CD keeps only that one");
        return answer.faults.push(Fault::new(Code::NotApplied, message, [&key, &app_key], Diagnosis::RenderedTwice));
    }
    match diff::differences(copy, kept).into_iter().find(|lost| !diff::is_zero(&lost.wanted)) {
        // That is how one source overrides another.
        Some(_) if app.rendering_sources() > 1 => {
            answer.notes.push(format!("{name} is rendered twice, and the later source wins"))
        }
        Some(lost) => {
            let message = format!("{name} is rendered twice, and Argo CD applies only one of the two{}", lost.lines());
            answer.faults.push(Fault::new(Code::NotApplied, message, [&key, &app_key], Diagnosis::RenderedTwice));
        }
        None => answer.notes.push(format!("{name} is rendered twice, with nothing lost")),
    }
}
