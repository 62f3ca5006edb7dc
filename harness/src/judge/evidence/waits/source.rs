//! What an Application's error condition means. Not every such error is the subject's.

use std::sync::LazyLock;

use regex::Regex;

use super::{Analysis, Obstacle, SourceFault, State, Vertex, Wait};
use crate::judge::evidence::messages::{self, ComparisonError};
use crate::model::{ARGO, App, Condition, FetchOutcome, IN_CLUSTER, Json, Key, is_ssh, location, position, workload::Need};
use crate::pins::{HELM_VERSION, asks_for_helm};

/// Helm could not fetch a `$ref`, in the words of either of its validators.
static REMOTE_SCHEMA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)specifications of the schema.*?(?:failing loading "http|Could not read schema from HTTP|Get "http)"#)
        .expect("a valid pattern")
});
/// Helm did not start, or the machine could not keep it running.
const HELM_DID_NOT_RUN: [&str; 4] =
    ["syncproof cannot run Helm", "fork/exec ", "runtime: out of memory", "failed to create new OS thread"];

impl Analysis<'_> {
    pub(super) fn empty_root(&self) -> Vertex {
        let root = &self.world.root;
        match self.world.renders.get(root).is_some_and(|render| render.values().any(|object| position(object).is_some())) {
            true => Vertex::new(
                State::Undecided,
                format!(
                    "{root} has only hooks, so it is never OutOfSync and Argo CD never runs them. Add a plain resource to it"
                ),
            ),
            false => Vertex::failed(Obstacle::EmptyRoot),
        }
    }

    pub(super) fn source_error(&self, app: App, condition: Condition) -> Vertex {
        let (key, message) = (app.0.key(), condition.message());
        let stub = format!("or stand in for it with --stub-child {}", key.name);
        let undecided = |why: String| Vertex::new(State::Undecided, format!("{key} {why}"));
        if let Some(url) = urls(app).find(|url| is_ssh(url)) {
            return undecided(format!("reads {url}, an SSH URL, which cannot be served here. Use its https:// form, {stub}"));
        }
        if let Some(vertex) = self.not_the_charts(&key, message).or_else(|| self.failed_fetch(app, message, &stub)) {
            return vertex;
        }
        if app.deploys_elsewhere() {
            return undecided(format!("deploys to another cluster. Point it at {IN_CLUSTER}, {stub}"));
        }
        if app.sources().iter().any(|source| source.has("/plugin")) {
            return undecided(format!(
                "is rendered by a plugin, and none is installed here. Test its output as plain manifests, {stub}"
            ));
        }
        let words = messages::own_words(message);
        let obstacle = |fault| Obstacle::Source { app: key.clone(), fault, words: words.clone() };
        match messages::comparison_error(self.world, condition) {
            ComparisonError::NoProject => {
                let project = Key::new(ARGO, "AppProject", &key.namespace, app.project());
                Vertex::all(vec![Wait::Missing(Need::whole(project.clone()))], format!("{key} needs {project}"))
            }
            ComparisonError::InvalidSpec => Vertex::failed(obstacle(SourceFault::InvalidSpec)),
            ComparisonError::OutOfScope => Vertex::failed(obstacle(SourceFault::OutOfScope)),
            ComparisonError::Render => Vertex::failed(obstacle(SourceFault::Render)),
            ComparisonError::Forbidden => Vertex::failed(obstacle(SourceFault::Forbidden)),
            ComparisonError::Machine => Vertex::new(State::Broken, format!("Argo CD could not render {key}: {words}")),
            ComparisonError::Webhook if !self.world.runs_containers() => {
                undecided("cannot be compared without a webhook, and no container runs here. Use --provider kind".into())
            }
            ComparisonError::Webhook | ComparisonError::Other => {
                Vertex::new(State::Ailing(obstacle(SourceFault::Comparison)), format!("{key} cannot be compared yet"))
            }
        }
    }

    /// A render that the Helm of a real Argo CD, on another machine, may not fail.
    fn not_the_charts(&self, key: &Key, message: &str) -> Option<Vertex> {
        let (world, words) = (self.world, messages::own_words(message));
        let undecided = |why: String| Some(Vertex::new(State::Undecided, format!("{key} {why}")));
        // Helm's words and the proxy's record must agree: a 404 from what is served here says nothing of the real host.
        let got = |status: u16, outcome: FetchOutcome| {
            ["status is", "status"].iter().any(|mark| message.contains(&format!("{mark} {status} ")))
                && world.step.fetches.iter().any(|fetch| fetch.outcome == outcome)
        };
        let lacks_schema = REMOTE_SCHEMA.is_match(message);
        match world.step.helm_only.get(key) {
            _ if world.is_format_1() => None,
            _ if HELM_DID_NOT_RUN.iter().any(|mark| message.contains(mark)) => {
                Some(Vertex::new(State::Broken, format!("Argo CD could not render {key}: {words}")))
            }
            _ if message.contains("syncproof has no Helm") => {
                undecided("has a values.schema.json that no Helm here can check. Use --provider kind --images published".into())
            }
            _ if lacks_schema && got(403, FetchOutcome::Refused) => Some(Vertex::reported_elsewhere()),
            _ if lacks_schema && ![404, 410].into_iter().any(|status| got(status, FetchOutcome::Answered(status))) => {
                undecided(format!(
                    "has a values.schema.json with a `$ref` that could not be fetched. Run where it can be, or copy it into the schema. Helm said: {words}"
                ))
            }
            Some((feature, place)) if feature == HELM_VERSION => undecided(asks_for_helm(place)),
            _ => None,
        }
    }

    fn failed_fetch(&self, app: App, message: &str, stub: &str) -> Option<Vertex> {
        let is_its_own = |host: &str| message.contains(host) || urls(app).any(|url| location(url).starts_with(host));
        // The sources have arrived by then, and another answer of the schema's host is beside the point.
        if REMOTE_SCHEMA.is_match(message) && !self.world.is_format_1() {
            return None;
        }
        let fetch = self.world.step.fetches.iter().rfind(|fetch| is_its_own(&fetch.host))?;
        let (key, host, alias) = (app.0.key(), &fetch.host, format!("Serve a local copy with --repo-alias URL=PATH, {stub}"));
        Some(match &fetch.outcome {
            FetchOutcome::Refused => Vertex::reported_elsewhere(),
            FetchOutcome::Failed(why) if !why.starts_with("cannot reach") => {
                Vertex::new(State::Broken, format!("our own server could not give {key} its source: {why}"))
            }
            FetchOutcome::Failed(why) => Vertex::new(State::Broken, format!("{key} needs {host}: {why}. {alias}")),
            FetchOutcome::Answered(status @ (429 | 500..)) => {
                Vertex::new(State::Broken, format!("{key} needs {host}, which answered {status}. {alias}"))
            }
            FetchOutcome::Answered(401 | 403) => {
                Vertex::new(State::Undecided, format!("{key} needs credentials for {host}. {alias}"))
            }
            FetchOutcome::Answered(_) => return None,
        })
    }
}

fn urls(app: App<'_>) -> impl Iterator<Item = &str> {
    app.sources().iter().map(|source| source.text("/repoURL"))
}
