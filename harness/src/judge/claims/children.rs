//! Says what it took for the children to converge that a stock Argo CD, left alone, would not have done.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, revisions, words::some_of};
use crate::model::{App, Json, Meaning, Object, is_commit};

pub struct Children;

impl Rule for Children {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let note = |what: &str, test: &dyn Fn(App) -> bool| {
            let those: Vec<_> = world.judged_apps().filter(|app| test(*app)).map(|app| app.0.key()).collect();
            (!those.is_empty()).then(|| format!("{what}: {}", some_of(those)))
        };
        let notes = [
            note("synced by hand, with pruning, as the owner of a child without automated sync would", &|app| {
                app.was_synced_by_hand() && app.0.key() != world.root
            }),
            note("outside Argo CD's namespace, so yours must list theirs in `application.namespaces`", &|app| {
                app.0.namespace() != world.header.argocd_namespace && app.is_compared()
            }),
            note("hydrated, so your Argo CD needs `hydrator.enabled` and the right to push", &|app| app.hydration().is_some()),
            note("promoted from the branch of `hydrateTo`, as a merged pull request would", &|app| {
                app.hydration().is_some() && app.0.has("/spec/sourceHydrator/hydrateTo")
            }),
        ];
        let readers = world.judged_apps().map(|app| app.0).chain(world.application_sets());
        let notes = notes.into_iter().flatten().chain(readers.flat_map(|reader| revision_notes(world, reader)));
        let doubt = |set: &Object| Some(format!("{} {}", set.key(), revisions::doubt(world, set)?));
        Answer { notes: notes.collect(), doubts: world.application_sets().filter_map(doubt).collect(), ..Answer::default() }
    }
}

fn revision_notes<'a>(world: &'a World, reader: &'a Object) -> impl Iterator<Item = String> {
    let has_resolved = !reader.key().is_application() || reader.has("/status/resources");
    revisions::read_by(world, reader).filter_map(move |(revision, meaning)| match meaning {
        Meaning::Assumed(why) => Some(format!("the working tree was taken for `{revision}`: {why}")),
        Meaning::AsInGit if has_resolved && !is_commit(revision) => {
            Some(format!("{} reads `{revision}` as it is in Git, and not the working tree", reader.key()))
        }
        _ => None,
    })
}
