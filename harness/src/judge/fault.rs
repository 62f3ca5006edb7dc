//! What a rule finds. Advice turns it into a `Finding`.

use std::collections::BTreeSet;

use super::evidence::messages::Cause;
use super::evidence::waits::{SourceFault, Wait};
use crate::history::Request;
use crate::model::workload::Need;
use crate::model::{Code, Key};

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
}

/// What the evidence says of a fault, as far as its remedy depends on it.
pub enum Diagnosis {
    Refused(Request),
    /// The workload that serves the webhook, if the subject has one.
    WebhookDown(Option<Key>),
    Deadlock(Vec<Vec<Wait>>),
    Timeout,
    TaskFailed {
        object: Key,
        cause: Cause,
        was_rejected: bool,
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
    Unhealthy,
    KilledByProbe,
    PodRefused,
    PodLacks(Need),
    UnknownPort,
    LeadsNowhere,
    Drift {
        object: Key,
        cause: DriftCause,
        pointers: BTreeSet<String>,
    },
    RandomName,
    RandomHook,
    RewrittenByHook,
    Wiped,
    ExpiringJob,
    UnexplainedDrift,
    SharedResource,
    GateOpen,
    Unmirrored,
    EgressBySource,
    EgressByPod,
    Mismatch,
    EditUndone {
        by_controller: bool,
    },
    EditNotHealed,
    ForbiddenPattern,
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
    Normalised,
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
        Self { code, former_code: None, message, objects, further_causes: 0, cycle: Vec::new(), diagnosis }
    }

    pub fn formerly(self, code: impl Into<Option<Code>>) -> Self {
        Self { former_code: code.into(), ..self }
    }
}
