//! Proves that a chart converges under a real Argo CD, and names the cause when it does not.
//!
//! A chart repository gets `cargo test --test conformance` from a test target with `harness = false`:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     syncproof::conformance("suites")
//! }
//! ```

mod argocd;
mod cli;
mod cluster;
mod command;
mod data;
mod digest;
mod error;
mod files;
mod history;
mod judge;
mod limits;
mod logging;
mod model;
mod outward;
mod pins;
mod pki;
mod report;
mod runner;
mod scenario;
mod sources;
mod standins;
mod suite;
mod survey;
mod toolchain;
mod wait;
mod workspace;
mod yaml;

use std::{path::Path, process::ExitCode};

/// Runs a suite file, or a folder of them, as one test per scenario.
///
/// It takes the test runner's arguments from the command line, and its options from `SYNCPROOF_*`
/// variables. Listing the tests starts nothing.
pub fn conformance(suites: impl AsRef<Path>) -> ExitCode {
    logging::start();
    cli::finish(cli::trials::run(suites.as_ref()))
}

/// The `syncproof` program. Not for use as a library.
#[doc(hidden)]
pub fn main() -> ExitCode {
    logging::start();
    cli::finish(cli::run())
}
