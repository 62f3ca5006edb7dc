//! The words that all other modules share. No I/O.

pub mod acm;
mod activity;
mod amendment;
mod application;
mod expect;
pub mod fleet;
pub mod lines;
pub mod network;
mod object;
pub mod openshift;
pub mod own_webhooks;
pub mod scc;
pub mod secrets;
pub mod selector;
mod source;
mod span;
mod stand_in;
mod step;
mod stubs;
mod sync_order;
mod views;
pub mod workload;

pub use activity::Activity;
pub use amendment::{Amendment, Operation, Replacement};
pub use application::{App, Features, Gate, IN_CLUSTER, MANAGED_BY, ManagedResource, REFRESH, SYNCER, Task};
pub use expect::{Allowance, Code, Expect, Provider, Verdict};
pub use object::{ADMISSION, ARGO, CRD, EXTENSIONS, Json, Key, Object, RBAC, Store, UNRECORDED, glob, group_of, id_matches};
pub use source::{
    CHARTS_URL, Fetch, FetchOutcome, Meaning, NOT_SERVED, REDIRECT_HOST, REGISTRY, REPO_URL, git_generators, is_commit, is_ssh,
    location, ssh_port,
};
pub use span::Span;
pub use stand_in::{PROVISIONER, Part};
pub use step::{Assertion, Edit, EditOutcome, Pattern, Script, Step};
pub use stubs::{STUBS, Stub, is_stubbed_group};
pub use sync_order::{HOOK, Phase, Position, WAVE, has_sync_option, hook_words, is_helm_test, is_hook, may_run, position};
pub use views::{Condition, Container, Definition, Event, Pod, Workload};
