//! What the revisions that Applications and generators name stand for, in the repositories that are served.

use super::World;
use crate::model::{App, Json, Meaning, Object, git_generators, location};

pub fn meaning<'a>(world: &'a World, url: &str, revision: &str) -> Option<&'a Meaning> {
    world.revisions.get(&(location(url), revision.into()))
}

/// Whether a Git repository of ours has answered for this URL.
pub fn is_served(world: &World, url: &str) -> bool {
    let wanted = location(url);
    world.revisions.keys().any(|(place, _)| *place == wanted)
}

/// Each revision of a served repository that an Application or an ApplicationSet reads, with its meaning.
pub fn read_by<'a>(world: &'a World, reader: &'a Object) -> impl Iterator<Item = (&'a str, &'a Meaning)> {
    let sources = App(reader).written_sources().iter().filter(|source| !source.has("/chart"));
    let named = sources.map(|source| (source.text("/repoURL"), source.text("/targetRevision"))).chain(git_generators(reader));
    named.filter_map(|(url, revision)| Some((revision, meaning(world, url, revision)?)))
}

/// Why it cannot be told what an Application or an ApplicationSet would read, as the rest of a sentence about it.
pub fn doubt(world: &World, reader: &Object) -> Option<String> {
    read_by(world, reader).find_map(|(revision, meaning)| match meaning {
        Meaning::Unknown(why) => Some(format!(
            "names the revision `{revision}`, and {why}, or say that the working tree stands for it with --working-tree-as"
        )),
        _ => None,
    })
}
