//! The steps of `action.yml`, and of the workflow that `init` writes.

use serde_json::{Value, json};

use super::job::{Job, Runner};
use super::page::{NAME, Page};
use super::{VERSION, copy_sources, pretend_to_be, small_program, write_program, yaml};
use crate::format_1::old_results;
use crate::support::{Sandbox, repository};

/// Where the runner unpacks `uses: NAME@reference`.
fn place_of(reference: &str) -> String {
    format!("../_actions/{NAME}/{reference}")
}

/// A runner with the Action at `place`, and a `cargo` that builds in no time.
fn runner<'a>(sandbox: &'a Sandbox, page: &Page, place: &str) -> Runner<'a> {
    copy_sources(&sandbox.path(place));
    write_program(&sandbox.path("fakes/built"), &small_program("source"));
    let cargo = r#"[ "$1 $2 $3 $4 $5" = "install --locked --path $GITHUB_ACTION_PATH --root" ] || exit 101
echo compiling && mkdir -p "$6/bin" && cp "${0%/*}/built" "$6/bin/syncproof""#;
    write_program(&sandbox.path("fakes/cargo"), cargo);
    let mut runner = Runner::new(sandbox);
    runner.variables.insert("GITHUB_SERVER_URL".into(), page.server.clone());
    runner.variables.insert("GITHUB_ACTION_PATH".into(), sandbox.path(place).display().to_string());
    runner
}

fn at_release<'a>(sandbox: &'a Sandbox, page: &Page) -> Runner<'a> {
    pretend_to_be(sandbox, "Linux", "x86_64");
    runner(sandbox, page, &place_of(&format!("v{VERSION}")))
}

fn use_action(runner: &mut Runner, arguments: &str) -> Job {
    for (name, value) in [("arguments", arguments), ("out", "syncproof-out"), ("comment", "job"), ("token", "token")] {
        runner.context.insert(format!("inputs.{name}"), value.into());
    }
    runner.run(&yaml(&repository().join("action.yml"))["runs"]["steps"], &Value::Null)
}

fn was_saved(job: &Job) -> bool {
    job.steps.iter().any(|id| id == "save")
}

fn cached_programs(sandbox: &Sandbox) -> Vec<String> {
    let entries = std::fs::read_dir(sandbox.path("../home/.cache/syncproof/programs")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_release_is_downloaded_and_not_compiled() {
    let (sandbox, page) = (Sandbox::new(), Page::new());
    sandbox.chart("shop", "").write("my suites/a.yaml", "version: 1\nscenarios: [{subject: ../shop}]\n");
    let job = use_action(&mut at_release(&sandbox, &page), "list 'my suites'");
    let ran = job.ran.expect(0, &["from x86_64-linux: [list][my suites]", "a::shop::clean"]);
    assert!(!ran.text.contains("compiling"), "{}", ran.text);
}

#[test]
fn a_release_that_cannot_be_installed_ends_the_job_and_is_never_built_instead() {
    let forbidden = Page::new();
    std::fs::remove_file(forbidden.file("SHA256SUMS")).unwrap();
    std::fs::create_dir(forbidden.file("SHA256SUMS")).unwrap();
    let unfinished = Page::new();
    std::fs::remove_file(unfinished.file("syncproof-x86_64-linux.tar.gz")).unwrap();
    for (page, reason) in [
        (Page::new().with_other_archives(), "has the checksum"),
        (Page::with(|platform| (platform != "x86_64-linux").then(|| small_program(platform))), "has no program for x86_64-linux"),
        (forbidden, "could not download"),
        (unfinished, "could not download"),
    ] {
        let job = use_action(&mut at_release(&Sandbox::new(), &page), "schema");
        assert_eq!(job.steps, ["source", "restore", "install"]);
        assert!(!job.ran.expect(1, &[reason]).text.contains("compiling"));
    }
}

#[test]
fn a_failing_run_keeps_its_exit_code_and_its_cache() {
    let (sandbox, page) = (old_results(), Page::new());
    let mut runner = at_release(&sandbox, &page);
    let mut fetching = |program: &str, arguments: &str| {
        runner.variables.insert("FETCHES".into(), program.into());
        let job = use_action(&mut runner, arguments);
        (job.ran.code, was_saved(&job), cached_programs(&sandbox).join(" "))
    };
    assert_eq!(fetching("helm", "report out"), (1, true, "helm".into()));
    // What the first run did not get to is not left out for good.
    assert_eq!(fetching("kind", "check absent"), (2, true, "helm kind".into()));
    assert_eq!(fetching("", "schema"), (0, false, "helm kind".into()));
}

#[test]
fn an_open_quote_does_not_drop_the_arguments_after_it() {
    let (sandbox, page) = (Sandbox::new(), Page::new());
    let ran = use_action(&mut at_release(&sandbox, &page), "schema 'report").ran.expect(2, &["quote"]);
    assert!(!ran.text.contains("[schema]"), "{}", ran.text);
}

#[test]
fn a_ref_that_is_no_release_is_built_once_for_each_state_of_its_source() {
    let page = Page::new();
    let references = ["main", "0123456789abcdef0123456789abcdef01234567", "v0", &format!("topic/v{VERSION}")].map(place_of);
    for place in references.iter().map(String::as_str).chain(["."]) {
        let sandbox = Sandbox::new();
        let mut runner = runner(&sandbox, &page, place);
        let mut compiles = || use_action(&mut runner, "check absent").ran.expect(2, &["from source"]).text.contains("compiling");
        assert_eq!([compiles(), compiles()], [true, false], "{place}");
        sandbox.write(&format!("{place}/harness/build.rs"), "fn main() {}");
        assert!(compiles(), "{place}");
    }
}

#[test]
fn a_fork_with_the_tag_and_no_release_builds_unless_a_page_is_named() {
    let (sandbox, page) = (Sandbox::new(), Page::new());
    let mut runner = runner(&sandbox, &page, &format!("../_actions/fork/syncproof/v{VERSION}"));
    pretend_to_be(&sandbox, "Linux", "aarch64");
    use_action(&mut runner, "schema").ran.expect(0, &["there is no release at", "from source"]);
    runner.variables.insert("SYNCPROOF_RELEASES_URL".into(), page.releases());
    use_action(&mut runner, "schema").ran.expect(0, &["from aarch64-linux"]);
}

fn init(sandbox: &Sandbox) -> Value {
    sandbox.chart("charts/shop", "").run("init").expect(0, &[]);
    yaml(&sandbox.path(".github/workflows/syncproof.yaml"))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the workflow is written for Ubuntu's tools")]
fn the_workflow_of_init_downloads_the_program_and_keeps_its_cache_after_a_failure() {
    let (sandbox, page) = (Sandbox::new(), Page::new());
    let job = init(&sandbox)["jobs"]["converge"].clone();
    // Bad input ends the run before it asks for Docker.
    sandbox.write("suites/charts.yaml", "version: 1\nscenarios: [{subject: absent}]\n");
    let mut runner = Runner::new(&sandbox);
    runner.context.insert("vars.SYNCPROOF_RELEASES_URL".into(), page.releases());
    for (program, is_new) in [("helm", true), ("", false)] {
        runner.variables.insert("FETCHES".into(), program.into());
        let done = runner.run(&job["steps"], &job["env"]);
        assert_eq!((was_saved(&done), cached_programs(&sandbox)), (is_new, vec!["helm".into()]), "{}", done.ran.text);
        done.ran.expect(2, &["[run][--provider][kind]", "absent"]);
    }
}

#[test]
fn the_workflow_of_init_also_runs_on_the_default_branch() {
    let commit = "commit --quiet --allow-empty --message first";
    let cases: [(&[&str], &str); 4] = [
        (&[], "main"),
        (&["init --quiet --initial-branch 1.10"], "1.10"),
        (&["init --quiet --initial-branch master", commit, "switch --quiet --create topic"], "master"),
        (
            &["init --quiet --initial-branch main", commit, "symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk"],
            "trunk",
        ),
    ];
    for (commands, branch) in cases {
        let sandbox = Sandbox::new();
        commands.iter().for_each(|command| sandbox.git(command));
        assert_eq!(init(&sandbox)["on"]["push"]["branches"], json!([branch]));
    }
}
