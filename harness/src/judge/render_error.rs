//! `render-error`: a source gives no manifests. Not every such error is the subject's.

use super::finding::{brief, named};
use super::{Finding, forbidden};
use crate::judge::World;
use crate::model::{ARGO, App, Code, FetchOutcome, Json, Key, position};

pub enum Refusal {
    Fault(Vec<Finding>),
    /// It may clear by itself. The finding is for when it has not.
    Passing(Finding),
    Undecided(String),
    Machine(String),
    Needs(Key),
}

pub fn before_install(world: &World, words: &str) -> Finding {
    let words =
        words.lines().filter(|line| !line.is_empty() && !line.starts_with("Use --debug")).collect::<Vec<_>>().join("\n  ");
    let mut finding = Finding::new(world, Code::RenderError, words.trim_start_matches("Error: ").into(), [&world.root]);
    finding.files = world.origins.get(&world.root).cloned().into_iter().collect();
    finding.advise("Mend the template or the values. `helm template` shows the same error.")
}

/// The finding for a root with nothing to sync, or why there can be no verdict.
pub fn empty_root(world: &World, root: &Key) -> Result<Finding, String> {
    if world.renders.get(root).is_some_and(|render| render.values().any(|object| position(object).is_some())) {
        return Err(format!(
            "{root} has only hooks, so it is never OutOfSync and Argo CD never runs them. Add a plain resource to it"
        ));
    }
    let message = format!("{root} renders nothing, which Argo CD would call Synced and Healthy");
    Ok(Finding::new(world, Code::RenderError, message, [root])
        .advise("Check the path, and the values that switch the templates on."))
}

pub fn generator(world: &World, set: &Key, message: &str) -> Finding {
    let message = format!("{} generates no Applications: {}", named(world, set), brief(message));
    Finding::new(world, Code::RenderError, message, [set]).advise("Mend the generator or the template.")
}

/// Argo CD wraps a tool's words in several layers of its own, and a whole command line.
fn own_words(message: &str) -> String {
    let marks = ["Error: ", "desc = "];
    brief(
        marks
            .into_iter()
            .find_map(|mark| message.rsplit_once(mark))
            .map_or(message, |(_, words)| words)
            .split("Use --debug")
            .next()
            .unwrap_or(message),
    )
}

pub fn classify(world: &World, app: App, condition: &str, message: &str) -> Refusal {
    let key = app.0.key();
    let stub = format!("or stand in for it with --stub-child {}", key.name);
    let fault = |code, advice: &str| {
        Finding::new(world, code, format!("{}: {}", named(world, &key), own_words(message)), [&key]).advise(advice)
    };
    let urls = || app.sources().iter().map(|source| source.text("/repoURL"));
    if let Some(url) = urls().find(|url| crate::model::is_ssh(url)) {
        return Refusal::Undecided(format!(
            "{key} reads {url}, an SSH URL, which cannot be served here. Use its https:// form, {stub}"
        ));
    }
    let is_its_own = |host: &str| message.contains(host) || urls().any(|url| crate::model::location(url).starts_with(host));
    if let Some(fetch) = world.step.fetches.iter().rfind(|fetch| is_its_own(&fetch.host)) {
        let alias = format!("Serve a local copy with --repo-alias URL=PATH, {stub}");
        match &fetch.outcome {
            // The egress rule reports it.
            FetchOutcome::Refused => return Refusal::Fault(Vec::new()),
            FetchOutcome::Failed(why) => return Refusal::Machine(format!("{key} needs {}: {why}. {alias}", fetch.host)),
            FetchOutcome::Answered(status @ (429 | 500..)) => {
                return Refusal::Machine(format!("{key} needs {}, which answered {status}. {alias}", fetch.host));
            }
            FetchOutcome::Answered(401 | 403) => {
                return Refusal::Undecided(format!("{key} needs credentials for {}. {alias}", fetch.host));
            }
            FetchOutcome::Answered(_) => {}
        }
    }
    let has = |marks: &[&str]| marks.iter().any(|mark| message.contains(mark));
    let is_elsewhere = app.0["spec"]["destination"]["server"].as_str().is_some_and(|server| server != crate::model::IN_CLUSTER)
        || app.0["spec"]["destination"]["name"].as_str().is_some_and(|name| !matches!(name, "" | "in-cluster"));
    match condition {
        _ if is_elsewhere => {
            Refusal::Undecided(format!("{key} deploys to another cluster. Point it at {}, {stub}", crate::model::IN_CLUSTER))
        }
        _ if app.sources().iter().any(|source| source.has("/plugin")) => Refusal::Undecided(format!(
            "{key} is rendered by a plugin, and none is installed here. Test its output as plain manifests, {stub}"
        )),
        "InvalidSpecError" if has(&["which does not exist"]) => {
            Refusal::Needs(Key::new(ARGO, "AppProject", &key.namespace, app.0.text("/spec/project")))
        }
        "InvalidSpecError" => Refusal::Fault(vec![fault(Code::SyncFailed, "Mend the Application's spec, or its AppProject.")]),
        _ if has(&["namespaced mode", "is not managed"]) => Refusal::Fault(vec![fault(
            Code::SyncFailed,
            "A namespace-scoped Argo CD manages only namespaced objects, in namespaces labelled for it. See --managed-namespace.",
        )]),
        _ if has(&["no space left on device", "connection refused", "executable file not found", "signal: killed"])
            && has(&["load target state"]) =>
        {
            Refusal::Machine(format!("Argo CD could not render {key}: {}", own_words(message)))
        }
        _ if world.header.simulated && has(&["webhook"]) && !has(&["load target state"]) => Refusal::Undecided(format!(
            "{key} cannot be compared without a webhook, and no container runs here. Use --provider kind"
        )),
        _ if has(&["load target state", "generate manifest"])
            && !has(&["deadline exceeded", "DeadlineExceeded", "cluster version"]) =>
        {
            Refusal::Fault(vec![fault(Code::RenderError, "Mend the source's path, version, templates or values.")])
        }
        _ if forbidden::is_refusal(message) => Refusal::Fault(vec![fault(Code::SyncFailed, "See the `forbidden` finding.")]),
        _ => Refusal::Passing(fault(
            Code::SyncFailed,
            "Argo CD cannot compare the manifests with the cluster. Mend what the message names.",
        )),
    }
}
