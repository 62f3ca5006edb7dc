//! What stands at the bottom of a wait.

use crate::model::Key;

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// These tasks have failed or, if there are none, the operation itself. `prospect` says why that is final.
    Sync {
        app: Key,
        tasks: Vec<Key>,
        prospect: String,
    },
    /// An Application has an error condition.
    Source {
        app: Key,
        fault: SourceFault,
        words: String,
    },
    EmptyRoot,
    Generator {
        set: Key,
        message: String,
    },
    /// A pruned object that nothing lets go.
    Finalizer {
        key: Key,
        finalizer: String,
    },
    Unhealthy {
        key: Key,
        why: String,
    },
    FailingProbes(Key),
    /// OLM does nothing about a Subscription, and says little or nothing.
    Uninstalled {
        key: Key,
        why: String,
    },
    /// Admission or the kubelet turns the workload's pods away.
    PodRefused {
        key: Key,
        why: String,
    },
    /// More nodes would not help the workload's pod, or a rollout has used up all that there are.
    Unplaceable {
        key: Key,
        said: String,
        is_rollout: bool,
    },
    /// Only a timer would move it, and that falls due after the time bound.
    LateTimer {
        key: Key,
        timer: String,
        second: i64,
    },
    /// Nothing moves it, for no reason that has a name. `said` is the last that the cluster said of it.
    Silent {
        key: Key,
        said: String,
    },
    /// One of our own servers has let it down.
    Machine(String),
}

impl Obstacle {
    /// Whether it would be there however the rest of the subject fared.
    pub fn is_its_own_cause(&self) -> bool {
        matches!(self, Self::PodRefused { .. } | Self::Unplaceable { .. } | Self::LateTimer { .. } | Self::Uninstalled { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SourceFault {
    Render,
    InvalidSpec,
    /// A namespace-scoped Argo CD was asked for something outside its namespaces.
    OutOfScope,
    Forbidden,
    Comparison,
}
