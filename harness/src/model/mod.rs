//! The words that all other modules share. No I/O.

mod activity;
mod application;
mod expect;
pub mod lines;
pub mod network;
mod object;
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
pub use application::{App, Gate, IN_CLUSTER, MANAGED_BY, ManagedResource, REFRESH, Task};
pub use expect::{Allowance, Code, Expect, Provider, Verdict};
pub use object::{ADMISSION, ARGO, CRD, EXTENSIONS, Json, Key, Object, RBAC, Store, UNRECORDED, glob, group_of, id_matches};
pub use source::{CHARTS_URL, Fetch, FetchOutcome, REGISTRY, REPO_URL, is_commit, is_ssh, location};
pub use span::Span;
pub use stand_in::{PROVISIONER, Part};
pub use step::{Assertion, Edit, EditOutcome, Pattern, Step};
pub use stubs::{is_stubbed_group, is_stubbed_kind};
pub use sync_order::{HOOK, Phase, Position, WAVE, has_sync_option, hook_words, is_hook, may_run, position};
pub use views::{Condition, Container, Definition, Event, Pod, Workload};
