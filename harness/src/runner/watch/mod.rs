//! Watches every kind of object, follows the audit log, and knows how far each has come.

mod audit;
mod follower;
mod revisions;

use std::collections::HashMap;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::cluster::{Api, AuditLog, Resource};
use crate::error::{Error, Result};
use crate::history::Request;
use crate::model::{CRD, Key, Object, Stub, UNRECORDED};
use follower::{Follower, Generation};
use revisions::Revisions;

/// Serves the core group's Events a second time.
const EVENTS_ALIAS: &str = "events.k8s.io";

pub fn is_watched(key: &Key) -> bool {
    key.group != EVENTS_ALIAS && !(key.is_built_in() && UNRECORDED.contains(&key.kind.as_str()))
}

/// The number of the last write to the cluster, of whatever kind.
pub async fn current_revision(api: &Api) -> Result<u64> {
    let list = api.try_get("/api/v1/namespaces?limit=1").await?;
    list.map(|list| list.version()).map_err(|refusal| Error::action("read the cluster's revision", refusal.message))
}

pub enum Observation {
    Changed(Object),
    Deleted {
        key: Key,
        /// The object as it went, if that is not how it was last delivered.
        last: Option<Object>,
        /// `None` when only a later list shows that it has gone.
        revision: Option<u64>,
    },
    /// A write to a kind that no history holds.
    Unrecorded {
        revision: u64,
    },
    /// All that happened to this kind before the checkpoint has been delivered.
    CaughtUp {
        kind: String,
        checkpoint: u64,
    },
    /// Changes to a custom kind may have been missed.
    Unobserved {
        kind: String,
        reason: String,
    },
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
    checkpoints: watch::Sender<u64>,
    /// The last checkpoint that each kind has answered.
    answered: HashMap<String, Option<u64>>,
    pub revisions: Revisions,
}

impl Watches {
    /// The first lists have been delivered once [`Self::have_caught_up`].
    pub async fn start(api: &Api, audit: Option<AuditLog>, is_openshift: bool) -> Result<Self> {
        let (kinds, revision) = tokio::try_join!(api.discover(), current_revision(api))?;
        // Bounded: a watch that has to wait resumes where it stopped, and loses nothing.
        let (sender, observations) = mpsc::channel(1024);
        let mut watches = Self {
            api: api.clone(),
            tasks: JoinSet::new(),
            checkpoints: watch::Sender::new(0),
            answered: HashMap::new(),
            revisions: Revisions::after(revision),
            observations,
            sender,
        };
        // The other kinds follow from their definitions. OpenShift's own server has none for its kinds.
        let is_built_in = |kind: &Resource| {
            let key = Key::new(kind.group(), &kind.kind, "", "");
            kind.group() != EVENTS_ALIAS && key.is_built_in() || is_openshift && Stub::of(&key).is_some()
        };
        for kind in kinds.into_iter().filter(|kind| kind.watchable && is_built_in(kind)) {
            watches.follow(kind, None);
        }
        let Some(audit) = audit else { return Ok(watches) };
        let (api, sender) = (api.clone(), watches.sender.clone());
        watches.tasks.spawn(async move {
            let cause = audit::follow(&api, audit, &sender).await.err().map_or("it ended".into(), |error| error.to_string());
            let _ = sender.send(Observation::Lost(Error::Stopped { what: "the audit log".into(), detail: cause })).await;
        });
        Ok(watches)
    }

    /// Keeps count of an observation that is about to be recorded.
    pub fn note(&mut self, observation: &Observation) {
        match observation {
            Observation::Changed(object) => {
                self.revisions.deliver(object.version());
                if object.kind() == CRD {
                    self.follow_definition(object);
                }
            }
            // Objects can vanish with their definition, with no write of their own. The hole has every kind checked.
            Observation::Deleted { key, .. } if key.kind == CRD => {}
            Observation::Deleted { revision: Some(revision), .. } | Observation::Unrecorded { revision } => {
                self.revisions.deliver(*revision);
            }
            Observation::CaughtUp { kind, checkpoint } => {
                let answered = self.answered.entry(kind.clone()).or_default();
                *answered = (*answered).max(Some(*checkpoint));
            }
            _ => {}
        }
    }

    /// Has each watch compare what it has delivered with a consistent list.
    pub fn request_checkpoint(&self) {
        self.checkpoints.send_modify(|checkpoint| *checkpoint += 1);
    }

    /// Whether every watch has answered the last checkpoint.
    pub fn have_caught_up(&self) -> bool {
        let asked = Some(*self.checkpoints.borrow());
        self.answered.values().all(|answered| *answered >= asked)
    }

    fn follow_definition(&mut self, crd: &Object) {
        if let Some(kind) = Resource::defined_by(crd).filter(|_| crd.holds("Established")) {
            self.api.learn(kind.clone());
            self.follow(kind, Some(Generation::of(crd)));
        }
    }

    fn follow(&mut self, kind: Resource, generation: Option<Generation>) {
        let name = format!("{}.{}", kind.plural, kind.group()).trim_end_matches('.').to_owned();
        if self.answered.contains_key(&name) {
            // Wakes the follower, if it is waiting for its definition to come back.
            return self.checkpoints.send_modify(|_| {});
        }
        self.answered.insert(name.clone(), None);
        let follower = Follower::new(self.api.clone(), name, kind, generation, self.sender.clone(), self.checkpoints.subscribe());
        self.tasks.spawn(follower.run().in_current_span());
    }
}
