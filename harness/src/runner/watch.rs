//! Watches every kind of object, and follows the audit log.

use std::{collections::HashSet, time::Duration, time::Instant};

use futures::StreamExt;
use kube::core::WatchEvent;
use serde_json::Value;
use tokio::{io::AsyncBufReadExt, sync::mpsc, task::JoinSet};

use crate::cluster::{Api, AuditLog, Resource};
use crate::error::{Attempt, Error, Result};
use crate::history::Request;
use crate::model::{Json, Key, Object, UNRECORDED};

/// How long the API server may be away before the scenario is given up.
const OUTAGE: Duration = Duration::from_secs(15);
pub const MARKER_PATH: &str = "/syncproof/";

pub fn is_watched(key: &Key) -> bool {
    key.group != "events.k8s.io" && !(key.is_built_in() && UNRECORDED.contains(&key.kind.as_str()))
}

pub enum Observation {
    Changed(Object),
    Deleted(Key),
    /// One kind's objects have all been delivered, and its watch goes on from there.
    Listed,
    Request(Request),
    /// The audit log has reached the request for this marker.
    Marker(String),
    Lost(Error),
}

pub struct Watches {
    api: Api,
    pub observations: mpsc::Receiver<Observation>,
    sender: mpsc::Sender<Observation>,
    tasks: JoinSet<()>,
    watched: HashSet<String>,
}

impl Watches {
    /// Returns how many [`Observation::Listed`] to expect, too.
    pub async fn start(api: &Api, audit: AuditLog) -> Result<(Self, usize)> {
        // Bounded: a watch that has to wait resumes where it stopped, and loses nothing.
        let (sender, observations) = mpsc::channel(1024);
        let mut watches = Self { api: api.clone(), observations, sender, tasks: JoinSet::new(), watched: HashSet::new() };
        let is_wanted = |kind: &Resource| kind.watchable && is_watched(&Key::new(kind.group(), &kind.kind, "", ""));
        let kinds: Vec<_> = api.discover().await?.into_iter().filter(is_wanted).collect();
        kinds.iter().for_each(|kind| watches.follow(kind.clone(), true));
        let (api, sender) = (api.clone(), watches.sender.clone());
        watches.tasks.spawn(async move {
            let cause = follow_audit(&api, audit, &sender).await.err().map_or("it ended".into(), |error| error.to_string());
            let _ = sender.send(Observation::Lost(Error::Stopped { what: "the audit log".into(), detail: cause })).await;
        });
        Ok((watches, kinds.len()))
    }

    /// Starts watching the kind that a new definition brings.
    pub fn follow_definition(&mut self, crd: &Object) {
        if let Some(kind) = Resource::defined_by(crd).filter(|_| crd.holds("Established")) {
            self.api.learn(kind.clone());
            self.follow(kind, false);
        }
    }

    fn follow(&mut self, kind: Resource, is_essential: bool) {
        if self.watched.insert(kind.path("")) {
            let watch = Watch {
                api: self.api.clone(),
                kind,
                sender: self.sender.clone(),
                version: None,
                present: HashSet::new(),
                is_essential,
            };
            self.tasks.spawn(watch.run());
        }
    }
}

struct Watch {
    api: Api,
    kind: Resource,
    sender: mpsc::Sender<Observation>,
    /// Where to resume; `None` before the first list.
    version: Option<String>,
    /// What a new list must account for.
    present: HashSet<Key>,
    /// A chart's own kinds come and go with their definitions and conversion webhooks.
    is_essential: bool,
}

impl Watch {
    async fn run(mut self) {
        let mut failing_since = None;
        let mut turns = tokio::time::interval(Duration::from_millis(250));
        turns.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let error = loop {
            turns.tick().await;
            let began = Instant::now();
            let outcome = self.resume().await;
            // A watch that ran for a while before it broke has ended the outage before it.
            if self.version.is_some() && began.elapsed() > OUTAGE / 5 {
                failing_since = None;
            }
            match outcome {
                Ok(()) => failing_since = None,
                Err(error @ Error::Stopped { .. }) if self.is_essential => break error,
                Err(Error::Stopped { .. }) => self.version = None,
                Err(error) if self.is_essential && failing_since.get_or_insert_with(Instant::now).elapsed() > OUTAGE => {
                    break error;
                }
                Err(_) => {}
            }
        };
        self.send(Observation::Lost(error)).await;
    }

    async fn send(&self, observation: Observation) {
        // Nobody listens once the scenario has ended.
        let _ = self.sender.send(observation).await;
    }

    fn complete(&self, mut item: Value) -> Object {
        (item["apiVersion"], item["kind"]) = (self.kind.api_version.as_str().into(), self.kind.kind.as_str().into());
        // Only the owners of fields that a manifest can set are ever asked for.
        if let Some(Value::Array(managers)) = item["metadata"].get_mut("managedFields") {
            let is_asked_for = !matches!(self.kind.kind.as_str(), "Pod" | "Event" | "ReplicaSet");
            managers.retain(|entry| {
                is_asked_for && entry["subresource"] != "status" && !entry.text("/manager").starts_with("argocd")
            });
        }
        item.into()
    }

    async fn list(&mut self) -> Result<()> {
        let read = async |query: &str| {
            let answer = self.api.try_get(&format!("{}{query}", self.kind.path(""))).await?;
            answer.map_err(|refusal| Error::action(format!("list {}", self.kind.plural), refusal.message))
        };
        if self.is_essential {
            // Only the server's cache answers this. Were it to start after our list, it would refuse to watch from there.
            read("?resourceVersion=0&fieldSelector=metadata.name%3D-").await?;
        }
        let mut list = read("").await?.into_value();
        let mut gone = std::mem::take(&mut self.present);
        for item in list["items"].as_array_mut().map(std::mem::take).unwrap_or_default() {
            let object = self.complete(item);
            gone.remove(&object.key());
            self.present.insert(object.key());
            self.send(Observation::Changed(object)).await;
        }
        for key in gone {
            self.send(Observation::Deleted(key)).await;
        }
        self.version = Some(list.text("/metadata/resourceVersion").into());
        if self.is_essential {
            self.send(Observation::Listed).await;
        }
        Ok(())
    }

    /// Follows the kind until the server ends the request.
    async fn resume(&mut self) -> Result<()> {
        let (path, action) = (self.kind.path(""), format!("watch {}", self.kind.plural));
        if self.version.is_none() {
            self.list().await?;
        }
        let query = format!(
            "{path}?watch=true&allowWatchBookmarks=true&timeoutSeconds=240&resourceVersion={}",
            self.version.as_deref().unwrap_or("0")
        );
        let request = http::Request::get(query).body(Vec::new()).attempt(&action)?;
        let mut events = std::pin::pin!(self.api.client.request_events::<Value>(request).await.attempt(&action)?);
        while let Some(event) = events.next().await {
            let (item, is_deleted) = match event.attempt(&action)? {
                WatchEvent::Added(item) | WatchEvent::Modified(item) => (item, false),
                WatchEvent::Deleted(item) => (item, true),
                WatchEvent::Bookmark(bookmark) => {
                    self.version = Some(bookmark.metadata.resource_version);
                    continue;
                }
                WatchEvent::Error(status) if status.code == 410 => {
                    return Err(Error::Stopped { what: format!("the {action}"), detail: status.message });
                }
                WatchEvent::Error(status) => return Err(Error::action(action, status.message)),
            };
            self.version = Some(item.text("/metadata/resourceVersion").into());
            let object = self.complete(item);
            if is_deleted {
                self.present.remove(&object.key());
                self.send(Observation::Deleted(object.key())).await;
            } else {
                self.present.insert(object.key());
                self.send(Observation::Changed(object)).await;
            }
        }
        Ok(())
    }
}

async fn follow_audit(api: &Api, audit: AuditLog, sender: &mpsc::Sender<Observation>) -> Result<()> {
    let mut lines = audit.lines();
    while let Some(line) = lines.next_line().await.attempt("read it")? {
        let event: Value = serde_json::from_str(&line).attempt("parse it")?;
        let marker = event.text("/requestURI").strip_prefix(MARKER_PATH).map(|marker| Observation::Marker(marker.into()));
        if let Some(observation) = marker.or_else(|| request(api, &event).map(Observation::Request)) {
            sender.send(observation).await.attempt("deliver it")?;
        }
    }
    Ok(())
}

fn request(api: &Api, event: &Value) -> Option<Request> {
    let (target, verb, code) = (&event["objectRef"], event.text("/verb"), event.number("/responseStatus/code")? as u16);
    let (group, plural, subresource) = (target.text("/apiGroup"), target.text("/resource"), target.text("/subresource"));
    let user = event.text("/user/username");
    let is_routine = matches!(plural, "events" | "leases" | "endpoints" | "endpointslices")
        || subresource == "status"
        || plural.ends_with("reviews");
    let is_write =
        matches!(verb, "create" | "update" | "patch" | "delete") && !is_routine && !event.text("/requestURI").contains("dryRun");
    if code != 403 && (!is_write || user.starts_with("system:serviceaccount:kube-system:")) {
        return None;
    }
    let kind = api.kind_of(group, plural).unwrap_or_else(|| plural.into());
    // A Namespace is logged as being inside itself.
    let namespace = if kind == "Namespace" { "" } else { target.text("/namespace") };
    // A refused create is logged before its body is read, so with no name.
    let name = [target.text("/name"), event.text("/responseStatus/details/name")].into_iter().find(|name| !name.is_empty());
    Some(Request {
        user: user.into(),
        verb: verb.into(),
        object: Key::new(group, &kind, namespace, name.unwrap_or_default()),
        resource: match (plural, subresource) {
            ("", _) => event.text("/requestURI").split('?').next()?.into(),
            (_, "") => plural.into(),
            _ => format!("{plural}/{subresource}"),
        },
        code,
        client: event.text("/userAgent").split('/').next()?.into(),
        denied: event["annotations"]["authorization.k8s.io/decision"] == "forbid",
        message: event.text("/responseStatus/message").into(),
    })
}
