//! Every input counts, or is refused.

use crate::support::{PROGRAM, Ran, Sandbox, finish};

/// Fails before any cluster starts, and says which values it was given.
const ECHO: &str = "{{ fail (printf \"got %s\" (toJson .Values)) }}";
const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n";

fn bash(sandbox: &Sandbox, script: &str) -> Ran {
    finish(sandbox.program("bash").args(["-c", &script.replace("syncproof ", "\"$0\" "), PROGRAM]))
}

/// Lists a suite of one entry, which checks all of its options and starts nothing.
fn list(sandbox: &Sandbox, keys: &str) -> Ran {
    sandbox.write("s.yaml", format!("scenarios: [{{{keys}}}]")).run("list s.yaml")
}

fn application(sources: &str) -> String {
    let destination = "destination: {server: 'https://kubernetes.default.svc', namespace: shop}";
    let spec = format!("{{project: default, {destination}, syncPolicy: {{automated: {{}}}}, {sources}}}");
    format!("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: root}}\nspec: {spec}\n")
}

#[test]
fn any_input_may_be_a_pipe_and_serves_every_scenario() {
    let sandbox = Sandbox::new();
    sandbox.chart("c", ECHO).write("plain.yaml", CONFIG_MAP);
    for values in ["-f <(echo 'a: piped')", "-f /dev/stdin <<<'a: piped'", "-f - <<<'a: piped'"] {
        bash(&sandbox, &format!("syncproof check c --mode clean,gated --out out {values}")).expect(1, &[]);
        assert_eq!(sandbox.histories("out").iter().filter(|history| history.contains("piped")).count(), 2, "{values}");
    }
    bash(&sandbox, "echo 'scenarios: [{subject: c}]' | syncproof list /dev/stdin").expect(0, &["piped::c::clean"]);
    bash(&sandbox, "syncproof check <(tar cz c) --mode <(echo 'implies: [gated]')").expect(1, &["c::piped", "got {}"]);
    bash(&sandbox, "syncproof images list <(echo '{kind: Pod, spec: {containers: [{image: a:1}]}}')").expect(0, &["a:1"]);
    bash(&sandbox, "syncproof check c -f <(yes '# more')").expect(2, &["limit of 16 MiB"]);
}

#[test]
fn values_that_would_be_outranked_or_have_no_chart_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("v.yaml", "web: {replicas: 2, tier: null}").chart("c", "");
    let with =
        |sources: &str, keys: &str| list(sandbox.write("app.yaml", application(sources)), &format!("subject: app.yaml, {keys}"));
    let helm = |settings: &str| format!("source: {{repoURL: '@repo@', path: c, helm: {{{settings}}}}}");
    for settings in ["values: 'web: {replicas: 1}'", "valuesObject: {web: null}", "parameters: [{name: web.tier, value: a}]"] {
        with(&helm(settings), "values: [v.yaml]").expect(2, &["would outrank the one from v.yaml"]);
    }
    with(&helm("valuesObject: {web: {replicas: 2, other: 1}}"), "values: [v.yaml]").expect(0, &[]);
    with(&helm("valuesObject: {web: {replicas: 1}}"), "set: [web.replicas=2]").expect(0, &[]);
    with(&helm("fileParameters: [{name: a, path: b}]"), "set: [a=2]").expect(2, &["would outrank the one from --set"]);
    with("source: {repoURL: '@repo@', path: c, kustomize: {}}", "set: [a=1]").expect(2, &["has no Helm source"]);
    with("sources: [{repoURL: '@charts@', chart: a}, {repoURL: '@charts@', chart: b}]", "set: [a=1]")
        .expect(2, &["several sources"]);
    list(&sandbox, "subject: c, values: [v.yaml], rootSpec: {source: {helm: {valuesObject: {web: {replicas: 1}}}}}")
        .expect(2, &["--root-spec", "web.replicas"]);
    sandbox.write("c/.argocd-source.yaml", "helm: {parameters: [{name: b, value: c}]}");
    list(&sandbox, "subject: c, set: [a=1]").expect(2, &[".argocd-source.yaml would replace the values of --set"]);
}

#[test]
fn values_reach_the_one_chart_among_sources_and_beat_its_parameters() {
    let sandbox = Sandbox::new();
    let chart = "{repoURL: '@repo@', path: c, helm: {parameters: [{name: a, value: own, forceString: true}]}}";
    sandbox
        .chart("c", &format!("{CONFIG_MAP}data: {{a: {{{{ .Values.a }}}} }}\n"))
        .write("plain/a.yaml", CONFIG_MAP.replace("settings", "b"));
    sandbox.write("app.yaml", application(&format!("sources: [{{repoURL: '@repo@', path: plain}}, {chart}]")));
    let assertion = "{assert: {always: {object: settings, has: {data: {a: given}}}}}";
    let line = format!("check app.yaml --set a=given --sync-option CreateNamespace=true --steps install --step '{assertion}'");
    sandbox.run(&format!("{line} --root-spec '{{syncPolicy: {{syncOptions: [PruneLast=true]}}}}' --timeout 2m")).expect(0, &[]);
}

#[test]
fn an_option_that_would_have_no_effect_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.chart("c", "").write("v.yaml", "a: 1").write("list.yaml", "[a]").write("empty/notes.txt", "");
    sandbox.write("app.yaml", application("source: {repoURL: '@repo@', path: c}"));
    let cases = [
        ("rootSpec: {source: {path: other}}", "other than the subject"),
        ("rootSpec: {source: {targetRevision: v1}}", "other than the subject"),
        ("rootSpec: {sources: [{repoURL: a, chart: b}]}", "other than the subject"),
        ("rootSpec: {spec: {project: a}}", "the keys among"),
        ("namespace: a, rootSpec: {destination: {namespace: b}}", "--namespace and --root-spec disagree"),
        ("upgradeFromValues: [v.yaml]", "without --upgrade-from"),
        ("syncOptions: [ServerSideAply=true]", "unknown sync option"),
        ("syncOptions: [ServerSideApply=True]", "takes true or false"),
        ("set: ['a=1,b']", "--set is not KEY=VALUE"),
        ("project: v.yaml", "holds no AppProject"),
        ("argocdCm: list.yaml", "must hold keys with values"),
        ("mirrorCharts: [empty]", "holds none"),
        ("moreSteps: [{apply: v.yaml}]", "holds no Kubernetes object"),
        ("moreSteps: [{assert: {never: {object: a, has: {spec: {source: {helm: {valuesObject: {a: 1}}}}}}}}]", "one hash"),
        ("expect: {modes: [gated]}", "move them under `except`"),
        ("soak: 1m, steps: [install]", "--soak holds in `settle`"),
    ];
    for (keys, refusal) in cases {
        list(&sandbox, &format!("subject: c, {keys}")).expect(2, &[refusal]);
    }
    list(&sandbox, "subject: c, soak: 1m").expect(0, &[]);
    list(&sandbox, "subject: app.yaml, releaseName: other").expect(2, &["no effect on an Application"]);
    sandbox.run("check c --all").expect(2, &["a SUBJECT and --all"]);
}

#[test]
fn what_an_ignore_file_hides_is_refused_or_noted() {
    let sandbox = Sandbox::new();
    sandbox.chart("c", ECHO).write("c/templates/local-a.yaml", "").write("c/local-b.conf", "").write(".gitignore", "local-*");
    sandbox.write("m/a.yaml", CONFIG_MAP).write("m/local-values.yaml", "a: 1").git("init --quiet");
    sandbox.run("check c").expect(2, &["c/templates/local-a.yaml", ".gitignore"]);
    sandbox.write("c/.helmignore", "local-a.yaml").run("check c --out out").expect(1, &[]);
    let notes = sandbox.report("out")["scenarios"][0]["notes"].to_string();
    assert!(notes.contains(".helmignore: templates/local-a.yaml") && notes.contains("ignored: local-b.conf"), "{notes}");
    list(&sandbox, "subject: m").expect(0, &[]);
    list(sandbox.write("m/local-b.yaml", CONFIG_MAP), "subject: m").expect(2, &["m/local-b.yaml"]);
    sandbox.git("add --force m/local-b.yaml");
    list(&sandbox, "subject: m").expect(0, &[]);
}

#[test]
fn chart_testing_keys_of_another_type_are_read_or_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.chart("charts/a", ECHO).chart("charts/2048", ECHO);
    let with = |config: &str| sandbox.write("ct.yaml", config).run("check");
    with("all: yes\nexcluded-charts: [2048]\nremote: null").expect(1, &["a::clean", "0 of 1 as expected"]);
    with("all: 'true'").expect(1, &["0 of 2 as expected"]);
    with("target-branch: 3.10\nupgrade: maybe\nchart-dirs: {a: b}").expect(2, &["`target-branch`", "`upgrade`", "`chart-dirs`"]);
}

#[test]
fn nulls_and_anchors_are_ordinary_in_a_suite() {
    let sandbox = Sandbox::new();
    let schema: serde_json::Value = serde_json::from_str(&sandbox.chart("c", "").run("schema").stdout).unwrap();
    let keys = schema["$defs"]["Options"]["properties"].as_object().unwrap().keys().filter(|key| *key != "subject");
    list(&sandbox, &keys.fold("subject: c".to_owned(), |entry, key| format!("{entry}, {key}: null"))).expect(0, &["s::c::clean"]);
    list(&sandbox, "subject: c, simulate: [{workload: a, creates: ~, fails: ~}]").expect(0, &[]);
    let entries: String = (0..120).map(|index| format!("- {{<<: *base, name: n{index}}}\n")).collect();
    sandbox
        .write("s.yaml", format!("defaults:\nscenarios:\n- &base {{subject: c}}\n{entries}"))
        .run("list s.yaml")
        .expect(0, &["n119"]);
}

#[test]
fn odd_folder_names_are_ordinary() {
    for folder in ["a b", "[x]*{y}?", "-dash", "é,ü", "c#", "c++", "k=v", "git@v1", "100%"] {
        let sandbox = Sandbox::new();
        let within = |name: &str| format!("{folder}/{name}");
        sandbox.chart(&within("c"), ECHO).write(&within("v.yaml"), "a: file").write(&within("edge.yaml"), "implies: [gated]");
        sandbox
            .write(&within("s.yaml"), "scenarios: [{subject: c, values: [v.yaml], set: [b=@path@], modes: [clean+edge.yaml]}]");
        sandbox.git("init --quiet");
        std::fs::create_dir(sandbox.temporary().join("t,1")).unwrap();
        let run =
            |arguments: &[&str]| finish(sandbox.program(PROGRAM).args(arguments).env("TMPDIR", sandbox.temporary().join("t,1")));
        let got = format!(r#"got {{"a":"file","b":"{folder}/c"}}"#);
        run(&["run", "--out", "out", "--", &within("s.yaml")]).expect(1, &["clean+edge", &got]);
        let rerun = shlex::split(sandbox.report("out")["scenarios"][0]["rerun"].as_str().unwrap()).unwrap();
        run(&rerun[1..].iter().map(String::as_str).collect::<Vec<_>>()).expect(1, &[&got]);
        run(&["check", "--", &within("c")]).expect(1, &["got {}"]);
    }
}

#[test]
fn one_file_of_manifests_is_applied_whatever_it_is_called() {
    let sandbox = Sandbox::new();
    sandbox.write("-a [1],{b}#é.yaml", CONFIG_MAP).write(".gitignore", "*.yaml");
    let options = "--steps install --timeout 2m --step '{assert: {always: {object: ConfigMap/settings}}}' --jobs 1";
    bash(&sandbox, &format!("syncproof check ./*.yaml <(cat ./*.yaml) {options}")).expect(0, &["2 of 2 as expected"]);
}
