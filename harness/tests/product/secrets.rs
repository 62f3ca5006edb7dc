//! A secret that is given by a flag or a variable is repeated nowhere. No cluster starts here.

use crate::support::{Sandbox, files_below, finish};

/// The second is "planted" in base64.
fn leaks(text: &str) -> bool {
    text.contains("planted") || text.contains("cGxhbnRl")
}

#[test]
fn no_flag_puts_its_secret_in_a_result() {
    let sandbox = Sandbox::new();
    sandbox.chart("c", "{{ fail (printf \"weak: %v\" .Values.password) }}");
    let flags = [
        "--set password=planted-1",
        "--set='a=planted 2,b={planted,planted}'",
        "--controller-env=PIN=planted",
        "--root-spec '{info: [{name: a, value: planted}]}'",
        "--step '{edit: {object: Secret/a, patch: {stringData: {k: planted}}}}'",
        "--step='{edit: {object: login, patch: {data: {k: cGxhbnRlZA==}}}}'",
        "--step '{assert: {never: {object: \"*/a\", has: {stringData: {k: planted}}}}}'",
        "--step '{edit: {object: Application/c, patch: {spec: {source: {helm: {valuesObject: {k: planted}}}}}}}'",
        "--steps 'install,edit:\n  object: Sec*/a\n  patch: {stringData: {k: planted}}'",
        "--simulate '{workload: Job/a, creates: [{kind: Secret, metadata: {name: a}, stringData: {name: planted}}]}'",
        "--repo-alias https://planted@git.example.invalid/a=c",
        "--prerequisite '{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {name: planted}}' --set a.b=planted",
        "--prerequisite=' {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: @argocd@}, data: {k: cGxhbnRlZA==}}'",
        "--prerequisite '{apiVersion: v1, kind: secret, metadata: {name: a}, stringdata: {k: planted}} # planted'",
    ];
    for flag in flags {
        let ran = sandbox.run(&format!("check c --out out {flag}")).expect(1, &["rerun: syncproof check c"]);
        assert!(!leaks(&ran.text), "{}", ran.text);
        for file in files_below(&sandbox.path("out")) {
            assert!(!leaks(&std::fs::read_to_string(&file).unwrap()), "{flag} is in {}", file.display());
        }
    }
}

#[test]
fn a_step_that_quotes_a_charts_secret_does_not_put_it_in_the_header() {
    let sandbox = Sandbox::new();
    sandbox.chart("c", "kind: Secret\nmetadata: {name: a}\nstringData: {k: planted}\n").write("bad.yaml", "{");
    let step = "{assert: {never: {object: ConfigMap/*, has: {data: {k: planted}}}}}";
    // The manifests end the run between the preview and the cluster.
    sandbox.run(&format!("check c --step '{step}' --argocd-manifests bad.yaml --out out")).expect(2, &["bad.yaml"]);
    let history = &sandbox.histories("out")[0];
    assert!(!leaks(history) && history.contains(r#""k":"hidden:"#), "{history}");
}

#[test]
fn no_refusal_and_no_help_repeats_a_secret() {
    let sandbox = Sandbox::new();
    sandbox.chart("c", "");
    let lines = [
        "c --set password:planted",
        "c --set password planted",
        "c --set password=a,planted",
        "c --controller-env planted",
        "c --root-spec '{a: [planted}'",
        "c --root-spec planted",
        "c --step '{edit: {object: Secret/a, patch: {}, k:planted}}'",
        "c --step '{edit: {object: Secret/a, patch: {}, hold: planted}}'",
        "c --steps '{edit: {object: Secret/a, patch: {data: {k: planted}}}}'",
        "c --step \"{assert: {never: {object: Secret/a, where: object.data.k == 'planted'}}}\"",
        "c --step \"{assert: {never: {object: login, where: object.data.k = 'planted'}}}\"",
        "c --simulate '{workload: a, creates: [{stringData: {k: planted}}]}'",
        "c --simulate '{workload: a, fails: planted}'",
        "c --prerequisite '{kind: Secret, stringData: {k: planted}}'",
        "c --prerequisite '{kind: Secret, stringData: {k: planted}'",
        "c --prerequisite '{stringData: {k: *planted}}'",
        "c --prerequisite '{stringData: {planted: a, planted: b}}'",
        "c --prerequisite '{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {k: planted}}'",
        "c --prerequisite '{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: planted}'",
        "c --repo-alias https://me:planted@git.example.invalid/a",
        "c --provider https://me:planted@git.example.invalid/a",
        "https://me:planted@charts.example.invalid/a.tgz",
    ];
    for line in lines {
        let ran = sandbox.run(&format!("check {line}")).expect(2, &[]);
        assert!(!leaks(&ran.text), "{}", ran.text);
    }
    for (line, code) in [("check --help", 0), ("check c", 2)] {
        let ran = finish(sandbox.command(line).env("SYNCPROOF_SET", "a=planted").env("SYNCPROOF_ROOT_SPEC", "{a: [planted"));
        assert!(!leaks(&ran.expect(code, &["--root-spec"]).text), "{line}");
    }
}
