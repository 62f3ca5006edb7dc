//! Convergence means something only if every Application had something to converge on, and we know what.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, convergence, hooks, words::named};
use crate::model::{App, Json, Object, is_commit, is_hook};

pub struct Converged;

impl Rule for Converged {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects, EvidenceKind::Renders]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        if let Some(stall) = end.stall() {
            return Answer { doubts: stall.undecided.clone(), ..Answer::default() };
        } else if !end.is_converged() {
            return Answer::default();
        }
        let count = world.judged_apps().count();
        let mut answer = Answer::default().showing(format!("{count} Application(s) stayed Synced and Healthy through a refresh"));
        if !world.is_format_1() {
            answer.doubts.extend(world.judged_apps().filter_map(|app| doubt_about(world, app)));
            answer.doubts.extend(world.application_sets().filter_map(|set| doubt_about_set(world, set)));
        }
        for app in world.judged_apps() {
            let pinned = convergence::other_commits(world, app).map(|(source, _)| source.text("/targetRevision"));
            let pinned = pinned.filter(|asked| is_commit(asked));
            answer.notes.extend(pinned.map(|commit| format!("{} reads commit {commit}, and not the working tree", app.0.key())));
        }
        answer
    }
}

fn doubt_about(world: &World, app: App) -> Option<String> {
    let key = app.0.key();
    if !world.has_render_of(app) {
        return Some(format!(
            "the history has no render of {key} at its present revision, so its objects cannot be accounted for"
        ));
    }
    let has_manifests = world.renders[&key].values().any(|manifest| !is_hook(manifest));
    (!has_manifests && app.is_empty() && hooks::of(world, &key).next().is_none()).then(|| {
        let way_out = format!("Check its path and values or, if that is meant, add --stub-child {}", key.name);
        format!("{} renders nothing, so nothing of it was tested. {way_out}", named(world, &key))
    })
}

fn doubt_about_set(world: &World, set: &Object) -> Option<String> {
    let key = set.key();

    let has_children = world.apps().any(|app| app.0.owner().as_ref() == Some(&key));
    (!has_children).then(|| {
        let way_out = format!("Check its generators or, if that is meant, add --stub-child {}", key.name);
        format!("{} generates no Application, so nothing of it was tested. {way_out}", named(world, &key))
    })
}
