//! `install.sh`, and the names that it, the release workflow and `cargo binstall` must agree on.

use std::process::Command;

use super::page::{Page, platforms};
use super::{VERSION, copy_sources, path_with_fakes, pretend_to_be, write_program};
use crate::support::{Sandbox, files_below, finish, repository};

/// The copy on the page, which needs no variable.
fn install(sandbox: &Sandbox, page: &Page) -> Command {
    let mut shell = sandbox.program("sh");
    shell.arg(page.file("install.sh")).arg("my bin").env("PATH", path_with_fakes(sandbox));
    shell
}

#[test]
fn each_platform_gets_its_own_program() {
    let page = Page::new();
    for (system, machine, is_rosetta, platform) in [
        ("Linux", "x86_64", false, "x86_64-linux"),
        ("Linux", "aarch64", false, "aarch64-linux"),
        ("Darwin", "arm64", false, "aarch64-darwin"),
        ("Darwin", "x86_64", true, "aarch64-darwin"),
    ] {
        let sandbox = Sandbox::new();
        pretend_to_be(&sandbox, system, machine);
        write_program(&sandbox.path("fakes/sysctl"), &format!("echo {}", u8::from(is_rosetta)));
        finish(&mut install(&sandbox, &page)).expect(0, &[&format!("installed {VERSION}")]);
        finish(sandbox.program("sh").args(["my bin/syncproof", "schema"])).expect(0, &[&format!("from {platform}:")]);
        assert_eq!((files_below(&sandbox.path("my bin")).len(), sandbox.leftovers()), (1, Vec::new()));
    }
}

#[test]
fn a_failure_leaves_the_installed_program_and_nothing_else() {
    for (page, machine, version, code, reason) in [
        (Page::new().with_other_archives(), "x86_64", VERSION, 1, "has the checksum"),
        (Page::new(), "riscv64", VERSION, 1, "has no program for riscv64-linux"),
        (Page::new(), "x86_64", "99.0.0", 4, "there is no release at"),
        (Page::with(|_| Some("exit 127".into())), "x86_64", VERSION, 1, "does not start on this machine"),
        (Page::with(|_| Some("echo syncproof 0.0.1".into())), "x86_64", VERSION, 1, "holds syncproof 0.0.1"),
    ] {
        let sandbox = Sandbox::new();
        pretend_to_be(sandbox.write("my bin/syncproof", "earlier"), "Linux", machine);
        let with_login = page.releases().replace("://", "://user:hidden@");
        let ran = finish(install(&sandbox, &page).env("SYNCPROOF_VERSION", version).env("SYNCPROOF_RELEASES_URL", with_login));
        assert!(!ran.expect(code, &[reason]).text.contains("hidden"));
        assert_eq!(std::fs::read_to_string(sandbox.path("my bin/syncproof")).unwrap(), "earlier");
        assert_eq!((files_below(&sandbox.path("my bin")).len(), sandbox.leftovers()), (1, Vec::new()));
    }
}

#[test]
fn the_copy_in_the_repository_asks_for_a_release_page() {
    finish(Sandbox::new().program("sh").arg(repository().join("scripts/install.sh")).arg("bin"))
        .expect(1, &["set SYNCPROOF_RELEASES_URL"]);
}

#[test]
fn the_template_for_binstall_leads_to_each_program() {
    let (sandbox, page) = (Sandbox::new(), Page::new());
    copy_sources(&sandbox.path(""));
    sandbox.write("harness/src/lib.rs", "");
    // A fork's release replaces the name that it inherits.
    for url in ["https://git.syncproof.test/first".into(), page.repository()] {
        finish(sandbox.program("bash").args(["scripts/name-repository", &url])).expect(0, &[]);
    }
    let mut cargo = sandbox.program(env!("CARGO"));
    let listed = finish(cargo.args(["metadata", "--offline", "--no-deps", "--format-version", "1"])).expect(0, &[]).stdout;
    let package = &serde_json::from_str::<serde_json::Value>(&listed).unwrap()["packages"][0];
    let text = |pointer: &str| package.pointer(pointer).unwrap().as_str().unwrap();
    for (platform, target) in platforms() {
        let parts: Vec<_> = target.split('-').collect();
        let values = [
            ("repo", text("/repository")),
            ("name", text("/name")),
            ("version", text("/version")),
            ("target-arch", parts[0]),
            ("target-family", parts[2]),
            ("bin", "syncproof"),
        ];
        let fill = |key: &str| {
            let template = text(&format!("/metadata/binstall/{key}")).to_owned();
            values.iter().fold(template, |template, (name, value)| template.replace(&format!("{{ {name} }}"), value))
        };
        let mut fetch = sandbox.program("sh");
        fetch.args(["-c", r#"curl --fail --silent --location "$0" | tar -xzOf - "$1""#, &fill("pkg-url"), &fill("bin-dir")]);
        finish(&mut fetch).expect(0, &[&format!("from {platform}:")]);
    }
}
