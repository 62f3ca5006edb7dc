//! `egress`: something reached for a host outside a disconnected cluster.

use std::collections::BTreeMap;

use super::Finding;
use super::finding::named;
use crate::judge::World;
use crate::model::{App, Code, FetchOutcome, Json, location};

pub fn findings(world: &World, outside: &[(String, String)]) -> Vec<Finding> {
    let mut found = BTreeMap::new();
    for fetch in world.step.fetches.iter().filter(|fetch| fetch.outcome == FetchOutcome::Refused) {
        let url = format!("{}{}", fetch.host, fetch.path.strip_prefix("/v2").unwrap_or(&fetch.path)).to_lowercase();
        let reads_it = |app: &App| {
            app.sources()
                .iter()
                .map(|source| location(source.text("/repoURL")))
                .any(|own| url.starts_with(&own) || own.starts_with(&url))
        };
        // A dependency or a remote base is in no spec, and only the error names it.
        let complains = || {
            world.step.failures.iter().find(|failure| failure.message.contains(&fetch.host)).map(|failure| failure.app.clone())
        };
        let asker = world.apps().find(reads_it).map(|app| app.0.key()).or_else(complains).unwrap_or(world.root.clone());
        if !world.is_stubbed(&asker) {
            let tool = fetch.agent.split(['/', ' ']).next().filter(|tool| !tool.is_empty()).unwrap_or("a client");
            let message = format!(
                "{} needs {}, which is not in the mirror\n  Argo CD's repo-server ({tool}) asked for {}",
                named(world, &asker),
                fetch.host,
                fetch.path
            );
            found.entry((fetch.host.clone(), asker)).or_insert((
                message,
                "Vendor it, or mirror it: add it to --mirror-list, or serve a copy with --repo-alias URL=PATH.",
            ));
        }
    }
    for (host, address) in outside.iter().filter(|_| world.header.disconnected) {
        let asker = world
            .started_pods
            .iter()
            .find(|(key, (pod, _))| pod.text("/status/podIP") == address && !world.baseline.contains(key));
        if let Some((_, (_, workload))) = asker {
            let verb = if host.parse::<std::net::IpAddr>().is_ok() { "tried to reach" } else { "looked up" };
            let message = format!("{} {verb} {host}, which is outside the cluster", named(world, workload));
            found
                .entry((host.clone(), workload.clone()))
                .or_insert((message, "Put what it fetches into its image, or let a value point it at a mirror."));
        }
    }
    found
        .into_iter()
        .map(|((_, asker), (message, advice))| Finding::new(world, Code::Egress, message, [&asker]).advise(advice))
        .collect()
}
