//! Installing Argo CD, and reading what it says.

mod application;
pub mod cache;
mod definitions;
mod install;
mod order;
mod root;

pub use application::{App, REFRESH, Task};
pub use definitions::definition;
pub use install::{Component, Installation, MANAGED_BY, Wiring};
pub use order::{HOOK, Phase, Position, WAVE, has_sync_option, is_hook, position};
pub use root::{CASCADE, IN_CLUSTER, root_application};
