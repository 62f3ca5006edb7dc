//! Installing Argo CD, and reading its renders.

pub mod cache;
mod components;
mod definitions;
mod install;
mod root;

pub use components::{Component, Wiring};
pub use definitions::definition;
pub use install::Installation;
pub use root::{CASCADE, root_application};
