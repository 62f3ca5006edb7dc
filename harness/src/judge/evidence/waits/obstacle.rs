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
    /// Admission or the kubelet turns the workload's pods away.
    PodRefused {
        key: Key,
        why: String,
    },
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
