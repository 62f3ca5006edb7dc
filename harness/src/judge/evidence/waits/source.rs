//! What an Application's error condition means. Not every such error is the subject's.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{Analysis, Obstacle, SourceFault, State, Vertex, Wait};
use crate::judge::evidence::messages::{self, ComparisonError};
use crate::judge::evidence::{World, revisions};
use crate::model::fleet::{HOME, Origin, Place};
use crate::model::{
    ARGO, App, Condition, Fetch, FetchOutcome, IN_CLUSTER, Json, Key, NOT_SERVED, git_generators, glob, is_ssh, location,
    position, workload::Need,
};
use crate::pins::{HELM_VERSION, asks_for_helm};

/// Helm could not fetch a `$ref`, in the words of either of its validators.
static REMOTE_SCHEMA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)specifications of the schema.*?(?:failing loading "http|Could not read schema from HTTP|Get "http)"#)
        .expect("a valid pattern")
});
/// Helm did not start, or the machine could not keep it running.
const HELM_DID_NOT_RUN: [&str; 4] =
    ["syncproof cannot run Helm", "fork/exec ", "runtime: out of memory", "failed to create new OS thread"];
/// The repo-server has no plugin of that name, or none that takes the source.
static NO_PLUGIN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:could not|couldn't) find (?:cmp-server )?plugin|failed to list all plugins").expect("a valid pattern")
});
/// A program that a plugin calls is not installed, in the words of a shell or of Go.
const NO_PROGRAM: [&str; 3] = ["exit status 127", "command not found", "executable file not found"];
const UNREACHABLE: &str = "which could not be had";

impl Vertex {
    /// Whether it is undecided because this machine could not get a source. That is our failure, unless something else has failed.
    pub fn is_unreachable(&self) -> bool {
        matches!(self.state, State::Undecided) && self.says.contains(UNREACHABLE)
    }
}

/// The location that our server would not forward a request for, if the message quotes it.
fn unserved(message: &str) -> Option<&str> {
    message.split_once(NOT_SERVED)?.1.split_whitespace().next()
}

/// Whether the message quotes the status with which this request went wrong, as Helm, Git or one of Argo CD's libraries would.
fn is_quoted(fetch: &Fetch, message: &str) -> bool {
    let status = match fetch.outcome {
        FetchOutcome::Failed(_) => 502,
        FetchOutcome::Denied(_) => 401,
        FetchOutcome::Answered(status @ (401 | 403 | 429 | 500..)) => status,
        FetchOutcome::Answered(_) | FetchOutcome::Refused => return false,
    };
    let reason = http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
    reason.is_some_and(|reason| message.contains(&format!("{status} {reason}")))
        || ["status code", "status code:", "returned error:"].iter().any(|mark| message.contains(&format!("{mark} {status}")))
}

/// Why an ApplicationSet's error may be no fault of its own.
pub(super) fn doubt_about_generator(world: &World, set: &Key, message: &str) -> Option<Vertex> {
    let way_out = format!("Serve a local copy with --repo-alias URL=PATH, or stand in for it with --stub-child {}", set.name);
    let lost = world.step.fetches.iter().rfind(|fetch| {
        let has_failed = matches!(fetch.outcome, FetchOutcome::Failed(_) | FetchOutcome::Answered(429 | 500..));
        has_failed && message.contains(&fetch.host) && !world.is_format_1()
    });
    let outside = git_generators(world.objects.get(set)?).into_iter().filter(|(url, _)| !revisions::is_served(world, url));
    // Its Git library does not say which repository wanted a login.
    let locked = outside.filter(|_| !world.is_format_1()).find_map(|(url, _)| {
        let is_for_it =
            |fetch: &&Fetch| location(&format!("{}{}", fetch.host, fetch.path.trim_end_matches("/info/refs"))) == location(url);
        let last = world.step.fetches.iter().rfind(is_for_it)?;
        matches!(last.outcome, FetchOutcome::Answered(401 | 403) | FetchOutcome::Denied(_)).then_some(&last.host)
    });
    let cause = |fetch: &Fetch| match &fetch.outcome {
        FetchOutcome::Failed(why) => format!(": {why}"),
        _ => String::new(),
    };
    let cluster = match world.fleet.places.get(set).filter(|_| messages::knows_no_cluster(message)) {
        Some(Place::OutOfReach(why)) => Some(format!("deploys to another cluster, and {why}; or use --stub-child {}", set.name)),
        _ => None,
    };
    let why = revisions::doubt(world, world.objects.get(set)?)
        .or(cluster)
        .or_else(|| unserved(message).map(|place| format!("reads {place} by an SSH URL, which is not forwarded. {way_out}")))
        .or_else(|| lost.map(|fetch| format!("needs {}, {UNREACHABLE}{}. {way_out}", fetch.host, cause(fetch))))
        .or_else(|| locked.map(|host| format!("needs credentials for {host}. {way_out}")))?;
    Some(Vertex::undecided(format!("{set} {why}")))
}

impl Analysis<'_> {
    /// An Application whose sync branch has not been written yet.
    pub(super) fn hydration(&self, app: App) -> Vertex {
        let key = app.0.key();
        let Some(message) = app.hydration().filter(|last| last["phase"] == "Failed").map(|last| last.text("/message")) else {
            return Vertex::new(State::Moving, format!("{key} is being hydrated"));
        };
        let stub = format!("or stand in for it with --stub-child {}", key.name);
        let condition = |kind: &str, message: &str| json!({"type": kind, "message": message});
        let condition = match message {
            _ if message.contains("cannot hydrate because application") => {
                return Vertex::undecided(format!("{key} shares its branch with another, and {message}. Mend that, {stub}"));
            }
            _ if message.contains("failed to get manifests") => {
                condition("ComparisonError", &format!("Failed to load target state: {message}"))
            }
            _ if message.contains("failed to commit") || message.contains("failed to get revision") => {
                let way_out = "Serve its repository with --repo-alias URL=PATH, and hydrate to a branch that is not under test";
                return Vertex::undecided(format!("{key} was not hydrated: {}. {way_out}, {stub}", messages::own_words(message)));
            }
            _ => condition("InvalidSpecError", message),
        };
        self.source_error(app, Condition(&condition)).still_if(true)
    }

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
        let foreign = urls(app).find(|url| is_ssh(url) && !revisions::is_served(self.world, url));
        if let Some(url) = foreign.or(unserved(message)) {
            return undecided(format!(
                "reads {url} by an SSH URL, which is not forwarded. Serve a local copy with --repo-alias URL=PATH, {stub}"
            ));
        }
        if let Some(url) =
            urls(app).find(|url| is_ssh(url) && ["ssh: ", "knownhosts: "].iter().any(|mark| message.contains(mark)))
        {
            let way_out = "Give its repository Secret a well-formed key or none, and name a rare port with --repo-alias URL=PATH";
            return undecided(format!("cannot read {url} here: {}. {way_out}, {stub}", messages::own_words(message)));
        }
        if let Some(vertex) = self.not_the_charts(&key, message).or_else(|| self.failed_fetch(app, message, &stub)) {
            return vertex;
        }
        match self.world.fleet.places.get(&key) {
            None if app.deploys_elsewhere() => {
                return undecided(format!("deploys to another cluster. Point it at {IN_CLUSTER}, {stub}"));
            }
            Some(Place::OutOfReach(why)) => return undecided(format!("deploys to another cluster, and {why}; {stub}")),
            Some(Place::Awaited(secret)) => {
                return Vertex::all(vec![Wait::Missing(Need::whole(secret.clone()))], format!("{key} has no cluster without it"));
            }
            Some(Place::Spoke(_)) if messages::knows_no_cluster(message) => {
                return Vertex::new(State::Moving, format!("{key} is about to find its cluster"));
            }
            _ => {}
        }
        if NO_PLUGIN.is_match(message) {
            let named = app.written_sources().iter().map(|source| source.text("/plugin/name")).find(|name| !name.is_empty());
            let flag = named.map_or("FILE".into(), |name| format!("{name}=COMMAND"));
            return undecided(format!(
                "is rendered by a plugin that is not installed here. Declare it with --plugin {flag}, {stub}"
            ));
        }
        // In these words the plugin's server passes on the failure of its command.
        let is_of_a_plugin = ["plugin sidecar failed", "error generating manifests"].iter().any(|mark| message.contains(mark));
        if is_of_a_plugin && NO_PROGRAM.iter().any(|mark| message.contains(mark)) {
            let words = messages::own_words(message);
            return undecided(format!("is rendered by a plugin that lacks a program here: {words}. Install that, {stub}"));
        }
        let words = messages::own_words(message);
        let obstacle = |fault| Obstacle::Source { app: key.clone(), fault, words: words.clone() };
        match messages::comparison_error(self.world, condition) {
            ComparisonError::NoProject if self.world.is_visiting(&key) && self.world.project_of(app).is_some() => {
                Vertex::new(State::Moving, format!("the project of {key} has just appeared"))
            }
            ComparisonError::InvalidSpec if let Some(field) = made_up_field(self.world, app, message) => undecided(format!(
                "may be within its project, which knows clusters by a {field} that nothing here gives. Supply the cluster's Secret with --prerequisite, {stub}"
            )),
            ComparisonError::NoProject => {
                let project = Key::new(ARGO, "AppProject", &self.world.header.argocd_namespace, app.project());
                Vertex::all(vec![Wait::Missing(Need::whole(project.clone()))], format!("{key} needs {project}"))
            }
            ComparisonError::Other if message.contains("to use project") => Vertex::failed(obstacle(SourceFault::InvalidSpec)),
            ComparisonError::InvalidSpec => Vertex::failed(obstacle(SourceFault::InvalidSpec)),
            ComparisonError::OutOfScope => Vertex::failed(obstacle(SourceFault::OutOfScope)),
            ComparisonError::Render => Vertex::failed(obstacle(SourceFault::Render)),
            ComparisonError::Forbidden => Vertex::failed(obstacle(SourceFault::Forbidden)),
            // A spoke that has just started is tried again.
            ComparisonError::Machine if self.world.is_visiting(&key) => {
                let why = format!("Argo CD could not reach our spoke for {key}: {words}");
                Vertex::new(State::Ailing(Obstacle::Machine(why.clone())), why)
            }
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
        // Another repository on the host of a served one is not this Application's trouble.
        let outside = || urls(app).filter(|url| !revisions::is_served(self.world, url));
        let is_its_own = |host: &str| message.contains(host) || outside().any(|url| location(url).starts_with(host));
        // The sources have arrived by then, and another answer of the schema's host is beside the point.
        if REMOTE_SCHEMA.is_match(message) && !self.world.is_format_1() {
            return None;
        }
        let fetches = &self.world.step.fetches;
        let own = || fetches.iter().filter(|fetch| is_its_own(&fetch.host));
        // The last request to its host may be another Application's, or may have led on to a host that Helm does not name.
        let was_redirected = own().any(|fetch| matches!(fetch.outcome, FetchOutcome::Answered(300..400)));
        let quoted = fetches.iter().rfind(|fetch| (was_redirected || is_its_own(&fetch.host)) && is_quoted(fetch, message));
        let mut fetch = quoted.filter(|_| !self.world.is_format_1()).or(own().next_back())?;
        // After the user's login has failed, Helm tries with none.
        if matches!(fetch.outcome, FetchOutcome::Answered(401 | 403)) {
            fetch = own().rfind(|fetch| matches!(fetch.outcome, FetchOutcome::Denied(_))).unwrap_or(fetch);
        }
        let (key, host, alias) = (app.0.key(), &fetch.host, format!("Serve a local copy with --repo-alias URL=PATH, {stub}"));
        Some(match &fetch.outcome {
            FetchOutcome::Refused => Vertex::reported_elsewhere(),
            FetchOutcome::Failed(why) if !why.starts_with("cannot reach") => {
                Vertex::new(State::Broken, format!("our own server could not give {key} its source: {why}"))
            }
            FetchOutcome::Failed(why) => Vertex::undecided(format!("{key} needs {host}, {UNREACHABLE}: {why}. {alias}")),
            FetchOutcome::Answered(status @ (429 | 500..)) => {
                Vertex::undecided(format!("{key} needs {host}, {UNREACHABLE}: it answered {status}. {alias}"))
            }
            FetchOutcome::Denied(why) => Vertex::undecided(format!("{key} needs credentials for {host}: {why}. {alias}")),
            FetchOutcome::Answered(401 | 403) => {
                let login = match fetch.path.ends_with("/info/refs") {
                    true => "",
                    false => "A chart takes the login of `helm repo add` or `helm registry login`. ",
                };
                Vertex::undecided(format!("{key} needs credentials for {host}. {login}{alias}"))
            }
            FetchOutcome::Answered(_) => return None,
        })
    }
}

/// A spoke that no Secret describes has a server or a name of our making, which a project cannot have meant.
fn made_up_field(world: &World, app: App, message: &str) -> Option<&'static str> {
    let spoke = world.as_spoke().filter(|spoke| spoke.origin != Origin::Declared && world.is_visiting(&app.0.key()))?;
    let field = if spoke.origin == Origin::Named && app.0.has("/spec/destination/server") { "name" } else { "server" };
    let could_be_it = |allowed: &Value| {
        !["", "*", IN_CLUSTER, HOME].contains(&allowed[field].text(""))
            && glob(allowed.text("/namespace"), app.destination_namespace())
    };
    let is_refused = message.contains("allowed destinations")
        || message.contains("is not permitted in project") && message.contains("destination");
    (is_refused && world.project_of(app)?.list("/spec/destinations").iter().any(could_be_it)).then_some(field)
}

fn urls(app: App<'_>) -> impl Iterator<Item = &str> {
    app.written_sources().iter().map(|source| source.text("/repoURL"))
}
