//! The `syncproof` program, used as a user would use it.
// Helpers outside `#[test]` functions are test code too.
#![allow(clippy::unwrap_used)]

mod charts_repository;
mod docs;
mod faults;
mod input;
mod kind;
mod runs;
mod support;
