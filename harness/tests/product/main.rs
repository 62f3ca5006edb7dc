//! The `syncproof` program, used as a user would use it.
// Helpers outside `#[test]` functions are test code too.
#![allow(clippy::unwrap_used)]

mod architecture;
mod charts_repository;
mod docs;
mod faults;
mod format_1;
mod grid;
mod helm;
mod input;
mod inputs_used;
mod kind;
mod outputs;
mod prerequisites;
mod runs;
mod secrets;
mod support;
