//! `egress`: Argo CD's repo-server reached for a host outside a disconnected cluster.

use std::collections::BTreeMap;

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{World, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{App, Code, Fetch, FetchOutcome, Json, Key, location};

pub struct OutsideSource;

impl Rule for OutsideSource {
    fn claim(&self) -> ClaimName {
        ClaimName::Confined
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Fetches]
    }

    fn is_of_the_whole_run(&self) -> bool {
        true
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let world = end.world;
        let mut found = BTreeMap::new();
        for fetch in world.step.fetches.iter().filter(|fetch| fetch.outcome == FetchOutcome::Refused) {
            found.entry((&fetch.host, asker_of(world, fetch))).or_insert(fetch);
        }
        let describe = |((host, asker), fetch): ((&String, Key), &Fetch)| {
            let tool = fetch.agent.split(['/', ' ']).next().filter(|tool| !tool.is_empty()).unwrap_or("a client");
            let (name, path) = (named(world, &asker), &fetch.path);
            let message =
                format!("{name} needs {host}, which is not in the mirror\n  Argo CD's repo-server ({tool}) asked for {path}");
            Fault::new(Code::Egress, message, [&asker], Diagnosis::EgressBySource)
        };
        let answer = Answer::faults(found.into_iter().filter(|((_, asker), _)| !world.is_stubbed(asker)).map(describe));
        if world.header.disconnected { answer.showing("every source is in the mirror") } else { answer }
    }
}

fn asker_of(world: &World, fetch: &Fetch) -> Key {
    let url = format!("{}{}", fetch.host, fetch.path.strip_prefix("/v2").unwrap_or(&fetch.path)).to_lowercase();
    let reads_it = |app: &App| {
        app.written_sources()
            .iter()
            .map(|source| location(source.text("/repoURL")))
            .any(|own| url.starts_with(&own) || own.starts_with(&url))
    };
    // A dependency or a remote base is in no spec, and only the error names it.
    let complains =
        || world.step.failures.iter().find(|failure| failure.message.contains(&fetch.host)).map(|failure| failure.app.clone());
    world.apps().find(reads_it).map(|app| app.0.key()).or_else(complains).unwrap_or(world.root.clone())
}
