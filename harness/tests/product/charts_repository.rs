//! Someone else's repository of charts, with chart-testing's habits.

use crate::support::Sandbox;

/// Fails before any cluster starts, so choosing charts is quick to test.
const BROKEN: &str = "{{ fail \"chosen\" }}";

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["base", "user", "idle", "skipped"] {
        sandbox.chart(&format!("helm/{name}"), BROKEN);
    }
    sandbox.write("helm/base/Chart.yaml", "apiVersion: v2\nname: base\nversion: 1.0.0\ntype: library\n");
    sandbox.write(
        "helm/user/Chart.yaml",
        "apiVersion: v2\nname: user\nversion: 1.0.0\ndependencies: [{name: base, version: 1.0.0}]\n",
    );
    sandbox.write("helm/user/charts/base/Chart.yaml", "apiVersion: v2\nname: base\nversion: 1.0.0\ntype: library\n");
    sandbox
        .write("helm/user/ci/small-values.yaml", "")
        .write("helm/user/ci/large-values.yaml", "")
        .write("helm/user/ci/other.yaml", "");
    sandbox
        .write("ct.yaml", "chart-dirs: [helm]\nexcluded-charts: [skipped]\ntarget-branch: trunk\nvalidate-maintainers: false\n");
    ["init --quiet --initial-branch trunk", "add .", "commit --quiet -m start"].iter().for_each(|line| sandbox.git(line));
    sandbox
}

#[test]
fn changed_charts_and_their_dependents_are_chosen_with_reasons() {
    let sandbox = repository();
    sandbox.run("check").expect(0, &["nothing to test", "ignoring the key `validate-maintainers`"]);
    sandbox.write("helm/base/values.yaml", "").write("helm/skipped/values.yaml", "");
    let phrases = [
        "chose helm/base: helm/base/values.yaml changed since trunk",
        "chose helm/user: it depends on base",
        "skipped base: a library chart",
        "other.yaml is not tested",
        "user::small::clean",
        "user::large::clean",
        "0 of 2 as expected",
    ];
    sandbox.run("check").expect(1, &phrases);
    sandbox.run("check --all").expect(1, &["idle::clean", "0 of 3 as expected"]);
}

#[test]
fn a_baseline_accepts_todays_findings_and_no_others() {
    let sandbox = repository();
    sandbox.run("check helm/idle --baseline accepted.yaml").expect(1, &["wrote today's findings"]);
    sandbox.run("check helm/idle --baseline accepted.yaml").expect(0, &["render-error (in the baseline)"]);
    sandbox.run("check helm/idle helm/skipped --baseline accepted.yaml").expect(1, &["1 of 2 as expected"]);
}

#[test]
fn init_writes_a_suite_that_lists_and_gates_an_app_of_apps() {
    let sandbox = repository();
    sandbox.chart("helm/hub", "apiVersion: argoproj.io/v1alpha1\nkind: Application\n");
    sandbox.run("init").expect(0, &["3 chart(s)"]);
    let listed = sandbox.run("list").expect(0, &["charts::hub::gated+acm-less", "charts::idle::clean"]).stdout;
    assert!(!listed.contains("idle::gated") && !listed.contains("base"), "{listed}");
    assert!(std::fs::read_to_string(sandbox.path(".github/workflows/syncproof.yaml")).unwrap().contains("--provider kind"));
    sandbox.run("init").expect(2, &["exists already"]);
}

#[test]
fn fail_fast_and_rerun_failed_and_missing_shards_show_in_the_report() {
    let sandbox = repository();
    sandbox.run("check --all --fail-fast -j1 --out first").expect(1, &["1 fail, 2 not run"]);
    sandbox.run("check --all --rerun-failed --allow render-error --out first").expect(0, &["3 of 3 as expected"]);
    sandbox.run("check --all --rerun-failed --out first").expect(0, &["nothing to test"]);
    let shard = |index| {
        sandbox.run(&format!("check --all --allow render-error --shard-index {index} --shard-count 2 --out shards/{index}"))
    };
    shard(0).expect(0, &[]);
    sandbox.run("report shards").expect(3, &["shard 1 of 2 is missing"]);
    shard(1).expect(0, &[]);
    sandbox.run("report shards").expect(0, &["3 of 3 as expected"]);
}

#[test]
fn children_and_dependencies_come_from_the_working_tree_and_upgrades_from_a_ref() {
    let sandbox = Sandbox::new();
    let parent = "
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: child, namespace: argocd}
spec:
  project: default
  source: {repoURL: 'https://git.example.invalid/team/shop', targetRevision: production, path: charts/child}
  destination: {server: 'https://kubernetes.default.svc', namespace: default}
  syncPolicy: {automated: {}}
";
    let part = |word| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: part}}\ndata: {{state: {word}}}\n");
    sandbox.chart("charts/parent", parent).chart("charts/child", "").chart("charts/part", &part("committed"));
    let dependency = "dependencies: [{name: part, version: 1.0.0, repository: 'file://../part'}]";
    sandbox.write("charts/child/Chart.yaml", format!("apiVersion: v2\nname: child\nversion: 1.0.0\n{dependency}\n"));
    for line in [
        "init --quiet --initial-branch main",
        "remote add origin git@git.example.invalid:team/shop.git",
        "add .",
        "commit --quiet -m start",
    ] {
        sandbox.git(line);
    }
    sandbox.chart("charts/part", &part("edited"));
    let suite = "scenarios:\n- subject: charts/parent\n  upgradeFrom: main\n  workingTreeAs: [production]\n  modes: [disconnected]\n  timeout: 1m\n  steps: [install, OLD, upgrade, NEW]\n";
    let step = |word| "assert: {eventually: {object: ConfigMap/part, has: {data: {state: WORD}}}}".replace("WORD", word);
    sandbox.write("s.yaml", suite.replace("OLD", &step("committed")).replace("NEW", &step("edited")));
    sandbox.run("run s.yaml --out out").expect(0, &[]);
    assert_eq!(sandbox.report("out")["scenarios"][0]["notes"].to_string().matches("assertion-failed").count(), 0);
}

#[test]
fn an_upgrade_starts_at_the_merge_base_with_its_own_values_and_leaves_out_what_may_break() {
    let sandbox = Sandbox::new();
    let template = |key: &str| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata: {{state: {{{{ required \"no {key}\" .Values.{key} }}}}}}\n"
        )
    };
    let commit = || ["add .", "commit --quiet -m change"].iter().for_each(|line| sandbox.git(line));
    sandbox.chart("charts/shop", &template("old")).write("charts/shop/ci/small-values.yaml", "old: at-the-merge-base");
    sandbox.git("init --quiet --initial-branch main");
    commit();
    sandbox.git("branch change");
    sandbox.write("charts/shop/ci/small-values.yaml", "old: at-the-tip");
    commit();
    sandbox.git("switch --quiet change");
    sandbox.chart("charts/shop", &template("new")).write("charts/shop/ci/small-values.yaml", "new: changed");
    sandbox.write("charts/shop/ci/large-values.yaml", "");

    let phrases = ["large-values.yaml is new, so it is installed and not upgraded", "no new", "1 of 2 as expected"];
    sandbox.run("check --upgrade --steps install --out out").expect(1, &phrases);
    let histories = sandbox.histories("out").concat();
    assert!(histories.contains("at-the-merge-base") && !histories.contains("at-the-tip"));

    sandbox.chart("charts/shop", BROKEN).write("charts/shop/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 2.0.0\n");
    sandbox.run("check --upgrade --out out").expect(1, &["goes from 1.0.0 to 2.0.0, which may break"]);
    assert!(!sandbox.histories("out").concat().contains("\"upgrade\""));
}
