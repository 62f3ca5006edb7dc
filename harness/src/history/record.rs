//! The history's format. Stored histories must stay readable: add fields with defaults, and rename nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::EvidenceKind;

use crate::model::fleet::{Place, Spoke};
use crate::model::{
    Allowance, Expect, Features, Fetch, Gate, Key, Meaning, Object, Part, Provider, Step, openshift::olm::Package,
};

pub const FORMAT: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// The place in the history, from 0 for the header. Format 1 has none.
    #[serde(default)]
    pub seq: u64,
    /// Milliseconds since the header's `started`.
    pub at: u64,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Entry {
    Header(Box<Header>),
    /// The images that can be had without a way out.
    Mirror(Vec<String>),
    /// Helm refused the chart, in these words, before any cluster started.
    RenderFailed(String),
    /// Helm left a manifest out of the subject, because it does not know this hook.
    DroppedByHelm(String),
    StepStarted(StepInfo),
    StepEnded,
    /// The second sync of the default steps was left out, because it would do nothing that the first did not.
    StepSkipped(usize),
    /// The subject's repository answers at these locations, and its working tree is this commit.
    Served {
        locations: Vec<String>,
        commit: String,
    },
    /// What a revision that something names stands for, in the repository that is served at this location.
    Revision {
        location: String,
        name: String,
        meaning: Meaning,
    },
    Features(Features),
    /// This child cannot be judged, so from here on it is stubbed, and the others are.
    SetAside {
        app: Key,
        why: String,
        /// Whether that is for a source which this machine could not reach.
        #[serde(rename = "isUnreachable")]
        is_unreachable: bool,
    },
    /// An entry about a spoke. One that is not wrapped so is about the hub, or about the whole run.
    On {
        cluster: String,
        entry: Box<Entry>,
    },
    /// All that the spoke held when it was new is on record.
    Joined(Spoke),
    /// Where one of the hub's Applications goes. Without this, it stays on the hub.
    Placed {
        app: Key,
        place: Place,
    },
    /// The kinds that the API server serves.
    Kinds(Vec<String>),
    /// An `apply` step wrote these objects.
    Administered(Vec<Key>),
    /// The API server's words, if it would refuse a pod of a workload that has made none yet.
    Admission {
        workload: Key,
        refusal: Option<String>,
    },
    /// The root Application, and the revision that it must come to, where that is known.
    Target {
        root: Key,
        revision: Option<String>,
    },
    /// An object was created or changed.
    Object(Object),
    Deleted(Key),
    /// An Application's manifests, as the repo-server rendered them.
    Render {
        app: Key,
        objects: Vec<Object>,
    },
    /// The file that rendered each object.
    Origins(Vec<(Key, String)>),
    /// A render of the subject a day earlier, and one a day later, both change this field of an object that is no hook.
    ClockBound {
        object: Key,
        field: Vec<String>,
    },
    /// The line of its file that sets a field of an object. An empty field means the object itself.
    Line {
        object: Key,
        field: Vec<String>,
        line: usize,
    },
    /// The two forms of an OutOfSync object that Argo CD compared: as a sync would leave it, and as it is.
    Compared {
        predicted: Object,
        live: Object,
    },
    /// The harness played this part for the object.
    StoodIn {
        part: Part,
        object: Key,
    },
    /// Admission refused a stand-in's write to the object, in these words.
    Obstructed {
        object: Key,
        words: String,
    },
    /// Each of our own servers did a small piece of work, after so many milliseconds.
    Canary(BTreeMap<String, u64>),
    /// The render of this Application failed on a feature that works under `helm install` and not under Argo CD.
    /// `place` is the file and line that use it.
    HelmOnly {
        app: Key,
        feature: String,
        place: String,
    },
    Request(Request),
    Fetch(Fetch),
    /// A pod, known by its address, looked up an outside name or tried an outside address.
    Lookup {
        host: String,
        address: String,
    },
    /// The cluster's own DNS answered this name, with a record, for the pod at this address.
    Resolved {
        name: String,
        address: String,
    },
    /// Every lookup that was begun before this moment is on record.
    LookupsRead,
    /// The API server's answer to a question about rights.
    Access {
        question: Question,
        allowed: bool,
    },
    /// The last lines of a container's log.
    Log {
        pod: Key,
        lines: String,
    },
    /// The harness changed this object, and that made this version of it.
    Edited {
        key: Key,
        version: u64,
    },
    /// Every Application has been compared afresh, and every watch and the audit log have caught up.
    Refreshed,
    /// The recorder is alive, so silence means that nothing happened. `stalled` is how many
    /// milliseconds, so far, some process on the machine has waited for a CPU.
    Heartbeat {
        stalled: u64,
    },
    /// Something that a reader of the report should know.
    Note(String),
    /// The scenario cannot be decided, for a reason that is not the subject's.
    Undecided(String),
    /// Objects of some kind could not be watched, for a reason that may be the subject's own.
    Unobserved(String),
    /// Observations were lost.
    Gap(String),
    /// The harness or the machine failed.
    Failure(String),
    Exercised(Exercise),
    /// The outcome of running the advice on a fresh cluster.
    AdviceTried {
        passed: bool,
        detail: String,
    },
    End,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub format: u32,
    pub started: jiff::Timestamp,
    pub name: String,
    pub rerun: String,
    pub provider: Provider,
    /// What this run could collect.
    pub evidence: BTreeSet<EvidenceKind>,
    /// What it could not collect, and the user takes on trust.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub waived: BTreeSet<EvidenceKind>,
    /// Whether the cluster is the user's own, and so neither fresh nor free of controllers that we do not know.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_borrowed: bool,
    /// The workloads whose behaviour a suite declared.
    pub declared: Vec<String>,
    pub mode: String,
    pub argocd: String,
    pub kubernetes: String,
    pub argocd_namespace: String,
    pub controller: String,
    pub gate: Option<Gate>,
    pub require_order: bool,
    pub disconnected: bool,
    pub openshift_stubs: bool,
    /// The stand-ins that the mode switched on.
    #[serde(default)]
    pub stand_ins: BTreeSet<Part>,
    #[serde(default)]
    pub operators: Vec<Package>,
    pub stub_children: Vec<String>,
    /// The children that a change does not reach. They are stubbed too.
    #[serde(default)]
    pub left_out: Vec<String>,
    pub keep_uid: Vec<String>,
    pub allow: Vec<Allowance>,
    pub forbid: Vec<String>,
    pub steps: Vec<Step>,
    /// The `resync` that the default steps imply, by its index.
    #[serde(default)]
    pub implied_resync: Option<usize>,
    /// The least time that `settle` holds, in milliseconds.
    #[serde(default)]
    pub soak: u64,
    pub expect: Expect,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepInfo {
    /// Into the header's steps.
    pub index: usize,
    /// In milliseconds.
    pub bound: u64,
}

/// The user's command, or a test hook, has run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exercise {
    /// The hook.
    pub object: Option<Key>,
    pub ending: Ending,
    /// Its last lines.
    pub output: String,
}

/// The words follow the name of what ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    Succeeded,
    Failed(String),
    /// The step's time ran out.
    Late,
    Undecided(String),
}

/// A line of the audit log: a write by a service account, or any request of one that was refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub user: String,
    pub verb: String,
    pub object: Key,
    /// The plural name, with `/subresource` if there was one.
    pub resource: String,
    pub code: u16,
    /// Whether the authorizer said no, as opposed to validation or admission.
    pub denied: bool,
    pub message: String,
    /// The program that asked, without its version.
    #[serde(default)]
    pub client: String,
}

/// "May this user do that?"
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Question {
    pub user: String,
    pub verb: String,
    pub group: String,
    pub resource: String,
    pub namespace: String,
    pub name: String,
}

impl Entry {
    /// Whether it tells of one cluster, as opposed to the whole run.
    pub fn is_of_one_cluster(&self) -> bool {
        use Entry::*;
        matches!(
            self,
            Object(_)
                | Deleted(_)
                | Render { .. }
                | Request(_)
                | Kinds(_)
                | Administered(_)
                | Edited { .. }
                | Admission { .. }
                | Origins(_)
                | Line { .. }
                | Compared { .. }
                | StoodIn { .. }
                | Obstructed { .. }
                | Canary(_)
                | Access { .. }
                | Log { .. }
                | Lookup { .. }
                | Resolved { .. }
                | LookupsRead
                | DroppedByHelm(_)
        )
    }
}

impl Request {
    /// An authorizer denial, or RBAC's refusal to let someone grant what they do not hold.
    pub fn is_forbidden(&self) -> bool {
        self.code == 403 && (self.denied || self.is_escalation())
    }

    pub fn is_escalation(&self) -> bool {
        self.message.contains("is attempting to grant RBAC permissions not currently held")
    }

    pub fn question(&self) -> Question {
        let Key { group, namespace, name, .. } = self.object.clone();
        // The authorizer does not know the name of what is being created.
        let name = if self.verb == "create" { String::new() } else { name };
        Question { user: self.user.clone(), verb: self.verb.clone(), group, resource: self.resource.clone(), namespace, name }
    }
}
