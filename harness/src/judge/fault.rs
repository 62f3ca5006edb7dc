//! What a rule finds. Advice turns it into a `Finding`.

use std::collections::BTreeSet;

use super::evidence::diff::parts_of;
use super::evidence::messages::Cause;
use super::evidence::waits::{SourceFault, Wait};
use crate::history::Request;
use crate::model::workload::Need;
use crate::model::{Code, Key, Part, openshift::mirrors::Lack};

pub struct Fault {
    pub code: Code,
    /// The code under which the first release reported this. It still matches in expectations and allowances.
    pub former_code: Option<Code>,
    pub message: String,
    /// The one at fault first.
    pub objects: Vec<Key>,
    /// How many of the objects after the first are at fault as well.
    pub further_causes: usize,
    pub cycle: Vec<String>,
    pub diagnosis: Diagnosis,
    /// The field of the first object that is at fault, as a path. Empty if it is the object as a whole.
    pub field: Vec<String>,
    /// Whether it rests only on time having run out, which slow servers of ours could explain.
    pub is_lateness: bool,
}

/// What the evidence says of a fault, as far as its remedy depends on it.
pub enum Diagnosis {
    Refused(Request),
    /// The workload that serves the webhook, if the subject has one.
    WebhookDown(Option<Key>),
    Deadlock(Vec<Vec<Wait>>),
    Timeout,
    /// The timer is due after this many seconds.
    LateTimer(i64),
    /// Whether the cluster has said anything of it.
    Silent(bool),
    Unplaceable {
        workload: Key,
        is_rollout: bool,
    },
    TaskFailed {
        object: Key,
        cause: Cause,
        was_rejected: bool,
        words: String,
    },
    OperationFailed,
    TemplateError,
    /// The template relies on this feature of Helm.
    HelmOnly(String),
    Source(SourceFault),
    EmptyRoot,
    Generator,
    UnresolvedCandidate,
    PrunedButHeld,
    /// The workload that had the right to remove the finalizer, if one had.
    Held(Option<Key>),
    DeleteHookLacks(Key),
    StillThere,
    Unhealthy(Key),
    KilledByProbe,
    PodRefused {
        workload: Key,
        words: String,
    },
    PodLacks(Need),
    UnknownPort,
    LeadsNowhere,
    Drift {
        object: Key,
        cause: DriftCause,
        pointers: BTreeSet<String>,
    },
    RandomName,
    ClockBound,
    RandomHook,
    RewrittenByHook,
    Wiped,
    ExpiringJob,
    UnexplainedDrift,
    SharedResource,
    GateOpen,
    Unmirrored(Lack),
    EgressBySource,
    EgressByPod,
    Mismatch,
    EditUndone {
        by_controller: bool,
    },
    EditNotHealed,
    ForbiddenPattern,
    /// A command or a test hook, and whether the subject's pods were only simulated.
    Exercise {
        is_simulated: bool,
    },
    UidLost,
    Excluded,
    UnknownHook,
    HookNotRun,
    RenderedTwice,
    DroppedField,
    SpentServer,
    Lost(Deletion),
    AbandonedClaim,
}

#[derive(Clone, Copy)]
pub enum DriftCause {
    Random,
    OtherWriter,
    /// This part of OpenShift writes the field.
    Platform(Part),
    Normalised,
    Dropped,
    /// The comparison ignores the field, and a sync writes it all the same.
    IgnoredButWritten,
}

/// Why an object was deleted.
#[derive(Clone, Copy, PartialEq)]
pub enum Deletion {
    Hook,
    Forced,
    Pruned,
    Other,
}

impl Fault {
    pub fn new<'a>(code: Code, message: String, objects: impl IntoIterator<Item = &'a Key>, diagnosis: Diagnosis) -> Self {
        let mut seen = BTreeSet::new();
        let objects = objects.into_iter().filter(|key| seen.insert(*key)).cloned().collect();
        Self {
            code,
            former_code: None,
            message,
            objects,
            further_causes: 0,
            cycle: Vec::new(),
            diagnosis,
            field: Vec::new(),
            is_lateness: false,
        }
    }

    /// `field` is written as the API server writes it: `spec.ports[0].name`.
    pub fn at(self, field: &str) -> Self {
        Self { field: parts_of(field).map(Into::into).collect(), ..self }
    }

    pub fn at_path(self, path: &[String]) -> Self {
        Self { field: path.to_vec(), ..self }
    }

    pub fn late(self, is_lateness: bool) -> Self {
        Self { is_lateness, ..self }
    }

    pub fn formerly(self, code: impl Into<Option<Code>>) -> Self {
        Self { former_code: code.into(), ..self }
    }
}
