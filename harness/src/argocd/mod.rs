//! Installing Argo CD, and reading its renders.

pub mod cache;
mod definitions;
mod install;
mod root;

pub use definitions::definition;
pub use install::{Component, Installation, Wiring};
pub use root::{CASCADE, root_application};
