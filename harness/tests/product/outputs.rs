//! Results never cost the user a file, and a baseline accepts only what a whole run found. No cluster starts here.

use crate::support::{Sandbox, finish};

const BROKEN: &str = "{{ fail \"broken\" }}";

#[test]
fn out_replaces_only_our_own_files() {
    let sandbox = Sandbox::new();
    let read = |name: &str| std::fs::read_to_string(sandbox.path(name)).unwrap();
    sandbox.chart("c", BROKEN).run("check c --out out").expect(1, &[]);
    let folder = format!("out/{}", sandbox.report("out")["scenarios"][0]["folder"].as_str().unwrap());
    sandbox.write(&format!("{folder}/notes.txt"), "mine").write(&format!("{folder}/etcd.log"), "stale");
    sandbox.run("check c --out out").expect(1, &[]);
    assert_eq!(
        (read(&format!("{folder}/notes.txt")), sandbox.path(&format!("{folder}/etcd.log")).exists()),
        ("mine".into(), false)
    );

    sandbox.write("docs/summary.md", "mine");
    for line in ["check c --out docs", "report out --out docs"] {
        sandbox.run(line).expect(2, &["would overwrite docs/summary.md"]);
    }
    assert_eq!((read("docs/summary.md"), sandbox.path("docs/report.json").exists()), ("mine".into(), false));

    std::fs::remove_file(sandbox.path(&format!("{folder}/history.jsonl"))).unwrap();
    sandbox.run("check c --out out").expect(2, &[&format!("would overwrite {folder}")]);
    sandbox.run("check c --out c/templates/out").expect(2, &["as part of the chart"]);
}

#[test]
fn a_run_with_an_error_writes_no_baseline() {
    let sandbox = Sandbox::new();
    let mut check = sandbox.chart("c", BROKEN).command("check c --baseline accepted.yaml");
    check.env("SYNCPROOF_CACHE_DIR", sandbox.path("cache")).env("SYNCPROOF_CHANNEL", "file:///none");
    finish(&mut check).expect(3, &["accepted.yaml was not written"]);
    assert!(!sandbox.path("accepted.yaml").exists());
}

#[test]
fn a_baseline_leaves_an_expected_finding_expected() {
    let sandbox = Sandbox::new();
    let suite = |expect: &str| sandbox.write("s.yaml", format!("scenarios: [{{name: 'c#', subject: c, expect: {expect}}}]"));
    sandbox.chart("c", BROKEN);
    suite("{}").run("run s.yaml --repeat 2 --baseline accepted.yaml").expect(1, &["wrote today's findings"]);
    sandbox.run("run s.yaml --baseline accepted.yaml").expect(0, &[]);
    for expect in ["{findings: [render-error]}", "{except: [{provider: local, findings: [render-error]}]}"] {
        suite(expect).run("run s.yaml --baseline accepted.yaml").expect(0, &[]);
    }
}
