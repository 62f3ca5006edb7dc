//! Follows one kind of object, through broken connections and changes to its definition.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use futures::StreamExt;
use kube::core::WatchEvent;
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use super::{Observation, is_watched};
use crate::cluster::{Api, Resource};
use crate::error::{Attempt, Error, Result};
use crate::model::{Json, Key, Object};

/// How long a kind may be out of reach before that counts as lost evidence.
const OUTAGE: Duration = Duration::from_secs(15);
/// The pause between attempts grows with the outage, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// One state of a CustomResourceDefinition. The API server serves each from a new cache, with no past to resume from.
#[derive(Clone, PartialEq)]
pub struct Generation {
    uid: String,
    number: Option<i64>,
}

impl Generation {
    pub fn of(crd: &Object) -> Self {
        Self { uid: crd.uid().into(), number: crd.number("/metadata/generation") }
    }
}

/// Why a watch request ended.
enum WatchEnd {
    Closed,
    /// The server no longer has the changes since the version that we asked for.
    Expired(String),
    Failed(Error),
}

/// The names and versions in a consistent list.
struct Listing {
    revision: u64,
    newest: u64,
    names: HashSet<(String, String)>,
}

impl Listing {
    fn of(list: &Value) -> Self {
        let items = || list.list("/items").iter();
        Self {
            revision: revision_of(list),
            newest: items().map(revision_of).max().unwrap_or(0),
            names: items().map(|item| (item.text("/metadata/namespace").into(), item.text("/metadata/name").into())).collect(),
        }
    }

    /// A watch delivers in order. So once it has passed the newest listed object, only deletions can be outstanding.
    fn is_covered<'a>(&self, position: u64, mut present: impl Iterator<Item = &'a Key>) -> bool {
        position >= self.revision
            || position >= self.newest && present.all(|key| self.names.contains(&(key.namespace.clone(), key.name.clone())))
    }
}

fn revision_of(item: &Value) -> u64 {
    item.text("/metadata/resourceVersion").parse().unwrap_or_default()
}

/// Whether two versions of an object differ in more than the server's bookkeeping.
fn differs(one: &Object, other: &Object) -> bool {
    let substance = |object: &Object| {
        let mut value = Value::clone(object);
        (value["metadata"]["resourceVersion"], value["metadata"]["managedFields"]) = (Value::Null, Value::Null);
        value
    };
    substance(one) != substance(other)
}

pub struct Follower {
    api: Api,
    /// As a definition is named: `plural.group`.
    name: String,
    kind: Resource,
    /// For a custom kind, the definition that the last cache was made from.
    generation: Option<Generation>,
    sender: mpsc::Sender<Observation>,
    /// The last checkpoint that was asked for. It is also sent again when a definition changes.
    checkpoints: watch::Receiver<u64>,
    /// The last checkpoint that was answered; `None` before the first list, which answers checkpoint 0.
    answered: Option<u64>,
    /// Where to resume; `None` when a list must come first.
    position: Option<u64>,
    /// What a new list must account for.
    present: HashMap<Key, Object>,
}

impl Follower {
    pub fn new(
        api: Api,
        name: String,
        kind: Resource,
        generation: Option<Generation>,
        sender: mpsc::Sender<Observation>,
        checkpoints: watch::Receiver<u64>,
    ) -> Self {
        Self { api, name, kind, generation, sender, checkpoints, answered: None, position: None, present: HashMap::new() }
    }

    pub async fn run(mut self) {
        let mut failing_since = None;
        loop {
            let began = Instant::now();
            let end = self.resume().await.unwrap_or_else(WatchEnd::Failed);
            // A watch that ran for a while before it broke has ended the outage before it.
            if matches!(end, WatchEnd::Closed) || self.position.is_some() && began.elapsed() > OUTAGE / 5 {
                failing_since = None;
            }
            let outage = failing_since.get_or_insert_with(Instant::now).elapsed();
            match end {
                WatchEnd::Closed => failing_since = None,
                WatchEnd::Expired(cause) => {
                    self.position = None;
                    let generation = self.reread_definition().await;
                    if generation.is_some() && generation != self.generation {
                        self.generation = generation;
                    } else {
                        self.report_loss(Error::Stopped { what: format!("the watch of {}", self.name), detail: cause }).await;
                    }
                }
                WatchEnd::Failed(error) => {
                    tracing::debug!(kind = self.name, "a watch failed");
                    let (reading, kind) = (Instant::now(), self.kind.clone());
                    self.reread_definition().await;
                    // Time without a definition is no outage.
                    if kind != self.kind || reading.elapsed() > OUTAGE / 5 {
                        failing_since = None;
                    } else if outage > OUTAGE {
                        self.report_loss(error).await;
                        // The loss is on record, so nobody need wait for this kind.
                        self.answer_any_checkpoint().await;
                    }
                }
            }
            tokio::time::sleep(outage.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        }
    }

    fn is_recorded(&self) -> bool {
        is_watched(&Key::new(self.kind.group(), &self.kind.kind, "", ""))
    }

    async fn send(&self, observation: Observation) {
        // Nobody listens once the scenario has ended.
        let _ = self.sender.send(observation).await;
    }

    /// A custom kind can be broken by the subject, with a conversion webhook for one. A built-in kind cannot.
    async fn report_loss(&self, error: Error) {
        if self.generation.is_some() {
            let reason = format!("objects of the kind {} could not be watched: {error}", self.kind.kind);
            self.send(Observation::Unobserved { kind: self.name.clone(), reason }).await;
        } else if self.is_recorded() {
            self.send(Observation::Lost(error)).await;
        }
    }

    async fn answer(&mut self, checkpoint: u64) {
        self.answered = self.answered.max(Some(checkpoint));
        self.send(Observation::CaughtUp { kind: self.name.clone(), checkpoint }).await;
    }

    async fn answer_any_checkpoint(&mut self) {
        let asked = *self.checkpoints.borrow();
        if Some(asked) > self.answered {
            self.answer(asked).await;
        }
    }

    /// Takes up a custom kind's definition as it now is, and waits for as long as it serves nothing.
    /// `None` for a built-in kind, and when the definition cannot be read.
    async fn reread_definition(&mut self) -> Option<Generation> {
        self.generation.as_ref()?;
        loop {
            let asked = *self.checkpoints.borrow_and_update();
            let crd = match self.api.try_get(&format!("{DEFINITIONS}/{}", self.name)).await.ok()? {
                Ok(crd) => Some(crd).filter(|crd| crd.holds("Established")),
                Err(refusal) if refusal.code == 404 => None,
                Err(_) => return None,
            };
            match crd.map(|crd| (Resource::defined_by(&crd), Generation::of(&crd))) {
                Some((Some(kind), generation)) => {
                    if kind != self.kind {
                        (self.kind, self.position) = (kind, None);
                    }
                    return Some(generation);
                }
                Some((None, _)) if self.present.is_empty() => {}
                Some((None, _)) => self.report_loss(Error::action(format!("list {}", self.name), "no version is served")).await,
                None => {
                    for key in std::mem::take(&mut self.present).into_keys() {
                        self.send(Observation::Deleted { key, last: None, revision: None }).await;
                    }
                }
            }
            self.position = None;
            self.answer(asked).await;
            self.checkpoints.changed().await.ok()?;
        }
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

    async fn read(&self, query: &str, media_type: &str) -> Result<Value> {
        let action = format!("list {}", self.name);
        let request = http::Request::get(format!("{}{query}", self.kind.path(""))).header("accept", media_type);
        self.api.client.request(request.body(Vec::new()).attempt(&action)?).await.attempt(action)
    }

    async fn list(&mut self) -> Result<u64> {
        let asked = *self.checkpoints.borrow();
        // Only the server's cache answers this. Were it to start after our list, it would refuse to watch from there.
        self.read("?resourceVersion=0&fieldSelector=metadata.name%3D-", METADATA_ONLY).await?;
        let mut list = self.read("", "application/json").await?;
        let items = list["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
        let listed: Vec<_> = items.into_iter().map(|item| self.complete(item)).collect();
        let uids: HashSet<_> = listed.iter().map(Object::uid).collect();
        let gone: Vec<_> = self.present.extract_if(|_, known| !uids.contains(known.uid())).map(|(key, _)| key).collect();
        for key in gone {
            self.send(Observation::Deleted { key, last: None, revision: None }).await;
        }
        for object in listed {
            self.deliver(object).await;
        }
        self.answer(asked).await;
        Ok(revision_of(&list))
    }

    async fn deliver(&mut self, object: Object) {
        if !self.is_recorded() {
            self.send(Observation::Unrecorded { revision: object.version() }).await;
        } else if self.present.insert(object.key(), object.clone()).as_ref() != Some(&object) {
            self.send(Observation::Changed(object)).await;
        }
    }

    async fn deliver_deletion(&mut self, object: Object) {
        let (key, revision) = (object.key(), object.version());
        if !self.is_recorded() {
            return self.send(Observation::Unrecorded { revision }).await;
        }
        let last = self.present.remove(&key).is_none_or(|known| differs(&known, &object)).then_some(object);
        self.send(Observation::Deleted { key, last, revision: Some(revision) }).await;
    }

    /// Follows the kind until the server ends the request, and answers checkpoints meanwhile.
    async fn resume(&mut self) -> Result<WatchEnd> {
        let mut position = match self.position {
            Some(position) => position,
            None => self.list().await?,
        };
        self.position = Some(position);
        let (client, action) = (self.api.client.clone(), format!("watch {}", self.name));
        let query =
            format!("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds=240&resourceVersion={position}", self.kind.path(""));
        let request = http::Request::get(query).body(Vec::new()).attempt(&action)?;
        let mut events = std::pin::pin!(client.request_events::<Value>(request).await.attempt(&action)?);
        let mut goal: Option<(u64, Listing)> = None;
        loop {
            let asked = *self.checkpoints.borrow_and_update();
            if !self.is_recorded() {
                self.answer_any_checkpoint().await;
            } else if Some(asked) > self.answered && goal.as_ref().is_none_or(|(checkpoint, _)| asked > *checkpoint) {
                goal = Some((asked, Listing::of(&self.read("", METADATA_ONLY).await?)));
            }
            if let Some((checkpoint, _)) = goal.take_if(|(_, listing)| listing.is_covered(position, self.present.keys())) {
                self.answer(checkpoint).await;
            }
            let event = tokio::select! {
                event = events.next() => event,
                Ok(()) = self.checkpoints.changed() => continue,
            };
            match event.transpose().attempt(&action)? {
                Some(WatchEvent::Added(item) | WatchEvent::Modified(item)) => {
                    position = revision_of(&item);
                    self.deliver(self.complete(item)).await;
                }
                Some(WatchEvent::Deleted(item)) => {
                    position = revision_of(&item);
                    self.deliver_deletion(self.complete(item)).await;
                }
                Some(WatchEvent::Bookmark(bookmark)) => position = bookmark.metadata.resource_version.parse().attempt(&action)?,
                Some(WatchEvent::Error(status)) if status.code == 410 => return Ok(WatchEnd::Expired(status.message)),
                Some(WatchEvent::Error(status)) => return Err(Error::action(action, status.message)),
                None => return Ok(WatchEnd::Closed),
            }
            self.position = Some(position);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_watch_has_caught_up_when_it_has_every_listed_version_and_every_deletion() {
        let item = json!({"metadata": {"namespace": "shop", "name": "kept", "resourceVersion": "7"}});
        let listing = Listing::of(&json!({"metadata": {"resourceVersion": "20"}, "items": [item]}));
        let [kept, other] = ["kept", "other"].map(|name| Key::new("", "Secret", "shop", name));
        assert!(listing.is_covered(7, [&kept].into_iter()));
        assert!(!listing.is_covered(6, [&kept].into_iter()), "a change is outstanding");
        assert!(!listing.is_covered(9, [&kept, &other].into_iter()), "a deletion is outstanding");
        assert!(listing.is_covered(21, [&kept, &other].into_iter()), "the other was made after the list");
    }

    #[test]
    fn a_new_version_number_alone_is_no_difference() {
        let pod = |version, phase| json!({"metadata": {"resourceVersion": version}, "status": {"phase": phase}}).into();
        assert!(!differs(&pod("1", "Running"), &pod("2", "Running")));
        assert!(differs(&pod("1", "Running"), &pod("2", "Failed")));
    }
}
