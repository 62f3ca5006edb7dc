//! Each way to get the program, against a loopback server that stands for the release page.

mod action;
mod job;
mod launchers;
mod page;
mod script;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{PROGRAM, Sandbox, repository};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn write_program(path: &Path, script: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

/// Runs the real program, which is too large to pack for every test. It says where it came from and what it was given, and
/// stands in for the download of the program that `FETCHES` names.
fn small_program(origin: &str) -> String {
    format!(
        r#"[ "$1" = --version ] || echo "from {origin}: $(printf '[%s]' "$@") context=${{HELM_KUBECONTEXT:-}}" >&2
programs=${{SYNCPROOF_CACHE_DIR:-$HOME/.cache/syncproof}}/programs
[ "$1" = --version ] || [ -z "$FETCHES" ] || {{ mkdir -p "$programs" && touch "$programs/$FETCHES"; }}
exec '{PROGRAM}' "$@""#
    )
}

/// What the Action, the plugin and the hook need of this repository.
fn copy_sources(to: &Path) {
    let scripts = ["install.sh", "launch", "helm-plugin", "name-repository"].map(|name| format!("scripts/{name}"));
    let others = ["Cargo.toml", "Cargo.lock", "askama.toml", "plugin.yaml", "clusters/pins.yaml", "harness/build.rs"];
    for name in scripts.iter().map(String::as_str).chain(others) {
        std::fs::create_dir_all(to.join(name).parent().unwrap()).unwrap();
        std::fs::copy(repository().join(name), to.join(name)).unwrap();
    }
}

/// `PATH`, with the sandbox's `fakes` first.
fn path_with_fakes(sandbox: &Sandbox) -> String {
    format!("{}:{}", sandbox.path("fakes").display(), std::env::var("PATH").unwrap())
}

fn pretend_to_be(sandbox: &Sandbox, system: &str, machine: &str) {
    write_program(&sandbox.path("fakes/uname"), &format!("case $1 in -s) echo {system} ;; -m) echo {machine} ;; esac"));
    write_program(&sandbox.path("fakes/sysctl"), "exit 1");
}

fn yaml(path: &Path) -> serde_json::Value {
    serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}
