//! `--fix`, and the steps that run something.

use serde_json::Value;

use crate::support::{Sandbox, finish, fixture};

fn with_copy_of(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    finish(sandbox.program("cp").args(["-r", &fixture(name), "chart"])).expect(0, &[]);
    sandbox.git("init --quiet");
    sandbox.git("add .");
    sandbox
}

fn changes(sandbox: &Sandbox) -> String {
    finish(sandbox.program("git").args(["diff", "--name-only"])).stdout
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(name)).unwrap()
}

/// As a consumer of SARIF would.
fn with_fix(text: &str, replacements: &Value) -> String {
    let offset = |region: &Value, end: &str| {
        let [line, column] = ["Line", "Column"].map(|unit| region[format!("{end}{unit}")].as_u64().unwrap() as usize - 1);
        text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column
    };
    replacements.as_array().unwrap().iter().rev().fold(text.to_owned(), |mut text, one| {
        let region = &one["deletedRegion"];
        text.replace_range(offset(region, "start")..offset(region, "end"), one["insertedContent"]["text"].as_str().unwrap());
        text
    })
}

#[test]
fn a_dry_run_prints_the_patch_that_sarif_offers_and_the_fix_writes() {
    let (sandbox, file) = (with_copy_of("big-config"), "chart/templates/dashboards.yaml");
    let before = read(&sandbox, file).replace('\n', "\r\n");
    sandbox.write(file, &before).git("add .");
    let patch = sandbox.run("check chart --steps install --fix --dry-run --out out").expect(1, &["would mend"]).stdout;
    assert_eq!(changes(&sandbox), "");
    let sarif: Value = serde_json::from_str(&sandbox.run("report out --format sarif").stdout).unwrap();
    let offered = &sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0];
    assert_eq!(offered["artifactLocation"]["uri"], file);

    sandbox.run("check chart --steps install --fix").expect(1, &[&format!("mended {file}")]);
    let after = read(&sandbox, file);
    assert!(after != before && after == with_fix(&before, &offered["replacements"]), "{after}");
    sandbox.write("../fix.patch", patch).git("apply --reverse ../fix.patch");
    assert_eq!(changes(&sandbox), "");
}

#[test]
fn a_packaged_dependency_and_advice_that_fails_its_trial_are_left_alone() {
    let sandbox = with_copy_of("big-config");
    sandbox.chart("outer", "").write("outer/charts/.keep", "");
    finish(sandbox.program("tar").args(["-czf", "outer/charts/big-config.tgz", "chart"])).expect(0, &[]);
    // An apply of either kind would be refused, but the first refusal is for the size.
    let template = read(&sandbox, "chart/templates/dashboards.yaml") + "  no such key: a\n";
    sandbox.write("chart/templates/dashboards.yaml", template).git("add .");
    sandbox.run("check outer --steps install --fix").expect(1, &["not mended", "in a packaged chart"]);
    sandbox.run("check chart --steps install --fix").expect(1, &["not mended"]);
    assert_eq!(changes(&sandbox), "");
}

#[test]
fn drift_is_ignored_in_the_application_that_deploys_it() {
    let sandbox = Sandbox::new();
    sandbox.chart("chart", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {key: '{{ randAlpha 8 }}'}}");
    let root = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\nspec:\n  project: default # ours\n  \
        source: {repoURL: 'https://git.syncproof.test/shop', path: chart}\n  \
        destination: {server: 'https://kubernetes.default.svc', namespace: default}\n  syncPolicy:\n    automated: {selfHeal: true}\n";
    sandbox.write("root.yaml", root).git("init --quiet");
    sandbox.git("remote add origin https://git.syncproof.test/shop");
    sandbox.run("check root.yaml --fix").expect(1, &["drift", "mended root.yaml"]);
    let mended = read(&sandbox, "root.yaml");
    assert!(["# ours", "- /data/key", "- RespectIgnoreDifferences=true"].iter().all(|part| mended.contains(part)), "{mended}");
}

#[test]
fn a_command_ends_with_its_step_and_what_it_prints_of_a_secret_is_hidden() {
    let sandbox = Sandbox::new();
    sandbox.chart("chart", "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: planted-word}}");
    let command = r#"kubectl get secret login -n "$NAMESPACE" -o yaml; cd "$TMPDIR"; sleep 600 & exit 7"#;
    sandbox.write(
        "suites/a.yaml",
        serde_json::json!({"version": 1, "scenarios": [{"subject": "../chart", "steps": ["install", {"run": "sh ./test"}]}]})
            .to_string(),
    );
    let ran =
        sandbox.write("suites/test", command).run("run --out out").expect(1, &["`sh ./test` exited with 7", "word: hidden:"]);
    assert!(!(ran.text + &sandbox.histories("out")[0]).contains("cGxhbnRlZC13b3Jk"));
    crate::support::eventually("the end of what it started", || sandbox.processes().is_empty());
}

/// By suite, the scenarios whose advice on local is a change of waves, hooks or sync options.
const MENDABLE: &[(&str, &str)] = &[
    ("install", "big-config"),
    ("late-rights", "faulty::gated+acm-less::argocd-3.4"),
    ("lifecycle", "new-selector job-changed"),
    ("openshift", "granted-too-late own-constraint-too-late dry-run-comes-first late-group"),
    ("ordering", "secret-job-post-sync secret-job-before-account secret-job-before-binding late-secret"),
    ("ordering", "early-hook early-hook-as-pod early-hook-needs-claim early-claim"),
    ("secrets", "late-store late-order"),
    ("stalls", "container-waits-for-a-later-hook"),
    ("argo-features", "every-server-deadlock"),
];

/// What went wrong, if anything did.
fn mend_and_check_again(suite: &str, scenario: &str) -> Option<String> {
    let sandbox = Sandbox::new();
    finish(
        sandbox.program("cp").arg("-r").args(["charts", "suites"].map(|name| crate::support::repository().join(name))).arg("."),
    );
    let file = format!("suites/{suite}.yaml");
    let mut documents: Vec<Value> = serde_saphyr::from_multiple(&read(&sandbox, &file)).unwrap();
    for entry in documents.iter_mut().flat_map(|document| document["scenarios"].as_array_mut().unwrap()) {
        entry.as_object_mut().unwrap().retain(|key, _| !["expect", "verifyAdvice"].contains(&key.as_str()));
    }
    sandbox.write(&file, documents.iter().map(|document| format!("---\n{document}\n")).collect::<String>());
    let line = format!("run {file} --filter {suite}::{scenario}::");
    let fixed = sandbox.run(&format!("{line} --fix"));
    let failure =
        if fixed.text.contains("\nmended ") { Some(sandbox.run(&line)).filter(|again| again.code != 0) } else { Some(fixed) };
    eprintln!("{scenario}: {}", failure.as_ref().map_or("mended", |ran| &ran.text));
    failure.map(|_| scenario.into())
}

#[test]
#[ignore = "takes three clusters for each fixture; the nightly run has it"]
fn every_fixture_with_such_advice_is_mended_and_then_passes() {
    let only = std::env::var("FIX_ONLY").unwrap_or_default();
    let all = MENDABLE.iter().flat_map(|(suite, names)| names.split(' ').map(move |name| (*suite, name)));
    let queue = std::sync::Mutex::new(all.filter(|(_, name)| only.split(',').any(|part| name.contains(part))));
    let work = || {
        Vec::from_iter(
            std::iter::from_fn(|| queue.lock().unwrap().next()).filter_map(|(suite, name)| mend_and_check_again(suite, name)),
        )
    };
    let failed =
        std::thread::scope(|threads| [(); 2].map(|()| threads.spawn(work)).map(|thread| thread.join().unwrap()).concat());
    assert_eq!(failed, [""; 0]);
}
