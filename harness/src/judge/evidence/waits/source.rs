//! What an Application's error condition means. Not every such error is the subject's.

use super::{Analysis, Obstacle, SourceFault, State, Vertex, Wait};
use crate::judge::evidence::messages::{self, ComparisonError};
use crate::model::{ARGO, App, Condition, FetchOutcome, IN_CLUSTER, Json, Key, is_ssh, location, position, workload::Need};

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
        if let Some(vertex) = self.failed_fetch(app, message, &stub) {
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
        match messages::comparison_error(condition) {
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

    fn failed_fetch(&self, app: App, message: &str, stub: &str) -> Option<Vertex> {
        let is_its_own = |host: &str| message.contains(host) || urls(app).any(|url| location(url).starts_with(host));
        let fetch = self.world.step.fetches.iter().rfind(|fetch| is_its_own(&fetch.host))?;
        let (key, host, alias) = (app.0.key(), &fetch.host, format!("Serve a local copy with --repo-alias URL=PATH, {stub}"));
        Some(match &fetch.outcome {
            FetchOutcome::Refused => Vertex::reported_elsewhere(),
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
