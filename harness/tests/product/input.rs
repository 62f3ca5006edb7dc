//! Bad input is refused by name, and input as people save it is not. No cluster starts here.

use crate::support::{Sandbox, finish, fixture, repository};

#[test]
fn bad_arguments_name_the_cause_and_the_way_out() {
    let (sandbox, chart) = (Sandbox::new(), fixture("one-deployment"));
    sandbox.run("check no/such/chart").expect(2, &["no such chart: `no/such/chart`", "name a chart folder"]);
    sandbox
        .run(&format!("check {chart} --mode gatd --argocd 9.9 -f absent.yaml"))
        .expect(2, &["unknown mode `gatd`", "choose from 3.4", "absent.yaml"]);
    sandbox.run(&format!("check {chart} --steps settle")).expect(2, &["must start with `install`"]);
    sandbox.run(&format!("check {chart} --timeout 10")).expect(2, &["like 90s"]);
    sandbox.run(&format!("check {chart} --allow forbiden")).expect(2, &["unknown finding code"]);
    sandbox.run(&format!("check {chart} --repo-alias git@host.invalid:a/b")).expect(2, &["is not URL=PATH"]);
    sandbox.run(&format!("check {chart} --filter nothing-like-this")).expect(2, &["no scenario's name contains"]);
    sandbox.run("run").expect(2, &["no such suite", "syncproof init"]);
    assert_eq!(sandbox.leftovers().len(), 0);
}

#[test]
fn kind_without_docker_says_so() {
    let sandbox = Sandbox::new();
    let mut check = sandbox.command(&format!("check {} --provider kind", fixture("one-deployment")));
    finish(check.env("DOCKER_HOST", format!("unix://{}", sandbox.path("none.sock").display())))
        .expect(2, &["kind needs Docker", "--provider local"]);
}

#[test]
fn all_mistakes_in_a_suite_come_together_with_line_and_nearest_word() {
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", "scenarios:\n  - subjct: a\n    modes: clean\n    expect:\n      findings: [deadlok]\n    steps: [install, {edit: {object: a}}]\n");
    let phrases = [
        "s.yaml:2: unknown key `subjct`; the nearest is `subject`",
        "s.yaml:3: expected a list",
        "s.yaml:5: unknown word `deadlok`; the nearest is `deadlock`",
        "s.yaml:6: the key `patch` is missing",
    ];
    sandbox.run("list s.yaml").expect(2, &phrases);
    sandbox
        .write("new.yaml", "version: 2\nfuture: true\n")
        .run("list new.yaml")
        .expect(2, &["has format 2", "upgrade syncproof"]);
}

#[test]
fn a_suite_lists_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let plain = "scenarios:\n  - {name: a, subject: ../é chart, modes: [clean, gated], argocd: [3.3]}\n  - {name: b, subject: ../é chart, modes: [clean, gated], argocd: [3.3]}\n";
    let anchored = "scenarios:\n  - &base {name: a, subject: ../é chart, modes: [clean, gated], argocd: [\"3.3\"]}\n  - {<<: *base, name: b}\n";
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        plain.into(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")).into(),
        anchored.into(),
        utf16,
        plain.replace("\n  - {name: b", "\n---\nscenarios:\n  - {name: b").into(),
    ];
    sandbox.chart("é chart", "");
    for (index, bytes) in saved.iter().enumerate() {
        let listed = sandbox.write(&format!("{index}/my.yml"), bytes).run(&format!("list {index}")).expect(0, &[]).stdout;
        let names = ["a::clean", "a::gated", "b::clean", "b::gated"].map(|name| format!("my::{name}::argocd-3.3::k8s-1.34\n"));
        assert_eq!(listed, names.concat(), "variant {index}");
    }
    sandbox.write("latin.yaml", b"# caf\xe9\n").run("list latin.yaml").expect(2, &["is not UTF-8"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("huge.yaml")).unwrap().set_len(17 << 20).unwrap();
    sandbox.run("list huge.yaml").expect(2, &["limit of 16 MiB"]);
    sandbox
        .write("deep.yaml", format!("defaults: {}{}", "{a: ".repeat(200), "}".repeat(200)))
        .run("list deep.yaml")
        .expect(2, &["deep.yaml"]);
    let entry =
        |index| format!("  - {{name: n{index}, subject: c, argocd: [3.4, 3.3, 3.1, 2.12], kubernetes: [1.34, 1.33, 1.32]}}\n");
    sandbox.chart("c", "").write("many.yaml", format!("scenarios:\n{}", (0..170).map(entry).collect::<String>()));
    sandbox.run("list many.yaml").expect(2, &["limit of 2000 scenarios"]);
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_suite() {
    let sandbox = Sandbox::new();
    sandbox.chart("c", "").write("s.yaml", "scenarios: [{subject: c, modes: [gated]}]");
    sandbox.run("list s.yaml").expect(0, &["::gated::"]);
    finish(sandbox.command("list s.yaml").env("SYNCPROOF_MODE", "openshift")).expect(0, &["::openshift::"]);
    finish(sandbox.command("list s.yaml --mode clean").env("SYNCPROOF_MODE", "openshift")).expect(0, &["::clean::"]);
}

#[test]
fn an_entry_or_a_variable_can_undo_a_default() {
    let sandbox = Sandbox::new();
    let suite = "defaults: {subject: c, modes: [gated], requireOrder: true}\nscenarios: [{modes: []}]";
    sandbox.chart("c", "{{ fail \"no cluster is needed\" }}").write("s.yaml", suite);
    let is_ordered = |variable: Option<&str>| {
        let mut run = sandbox.command("run s.yaml --out out");
        finish(run.envs(variable.map(|value| ("SYNCPROOF_REQUIRE_ORDER", value)))).expect(1, &["::clean::"]);
        sandbox.histories("out")[0].contains("\"requireOrder\":true")
    };
    assert_eq!((is_ordered(None), is_ordered(Some("false"))), (true, false));
}

#[test]
fn an_assertion_on_a_kind_that_is_not_recorded_is_refused() {
    let line = format!("check {} --step '{{assert: {{never: {{object: Lease/leader}}}}}}'", fixture("one-deployment"));
    Sandbox::new().run(&line).expect(2, &["Lease/leader", "not recorded"]);
}

#[test]
fn shards_cover_every_scenario_once() {
    let (sandbox, suites) = (Sandbox::new(), repository().join("suites").display().to_string());
    let names = |flags: &str| {
        sandbox.run(&format!("list {suites} {flags}")).expect(0, &[]).stdout.lines().map(str::to_owned).collect::<Vec<_>>()
    };
    let (mut whole, mut parts) =
        (names(""), (0..3).flat_map(|index| names(&format!("--shard-index {index} --shard-count 3"))).collect::<Vec<_>>());
    whole.sort();
    parts.sort();
    assert_eq!(whole, parts);
    assert_eq!(names("--format github-matrix --shard-count 1"), [r#"{"include":[{"shardIndex":0,"shardCount":1}]}"#]);
}

#[test]
fn a_template_error_comes_in_helms_words_before_any_cluster() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .chart("c", "a: {{ .Values.x.y }}")
        .run("check c --out out")
        .expect(1, &["render-error", "nil pointer", "c/templates/all.yaml"]);
    assert!(!ran.text.contains("starting the cluster"), "{}", ran.text);
    assert_eq!(sandbox.report("out")["scenarios"][0]["findings"][0]["files"][0], "c/templates/all.yaml");
}

#[test]
fn images_list_has_hooks_and_cron_jobs_and_with_an_upgrade_only_additions() {
    let (sandbox, chart) = (Sandbox::new(), fixture("stray-images"));
    let strays = "images.example.invalid/migrate:2\nimages.example.invalid/report:3\n";
    assert_eq!(sandbox.run(&format!("images list {chart}")).stdout, format!("{strays}syncproof.test/toolbox:1\n"));
    sandbox.write("old.yaml", "fixed: true");
    assert_eq!(sandbox.run(&format!("images list {chart} --upgrade-from {chart} --upgrade-from-values old.yaml")).stdout, strays);
}
