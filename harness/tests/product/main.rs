//! The `syncproof` program, used as a user would use it.
// Helpers outside `#[test]` functions are test code too.
#![allow(clippy::unwrap_used)]

mod architecture;
mod charts_repository;
mod docs;
mod existing;
// These harm processes through Linux's process descriptors.
#[cfg(target_os = "linux")]
mod faults;
mod fix;
mod fleets;
mod format_1;
#[cfg(target_os = "linux")]
mod grid;
mod helm;
mod input;
mod inputs_used;
mod installation;
mod kind;
mod outputs;
mod prerequisites;
mod private_site;
mod private_sources;
mod pull_requests;
mod revisions;
mod runs;
mod secrets;
mod support;
mod versions;
mod watch;
