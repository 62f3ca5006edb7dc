//! Whose fault a failed render is: the chart's, that of the way Argo CD runs Helm, or that of the Helm at hand.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Ran, Sandbox, finish};

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ .Chart.Name }}'}\n";
const LOOKS_UP: &str = "{{ $found := lookup \"v1\" \"Secret\" \"a\" \"b\" }}\n{{ required \"no login\" $found.data }}";
const ASKS_FOR_HELM: &str = "{{ if semverCompare \"<3.19.2\" .Capabilities.HelmVersion.Version }}{{ fail \"too old\" }}{{ end }}";

fn with_schema<'a>(sandbox: &'a Sandbox, chart: &str, reference: &str) -> &'a Sandbox {
    let schema = format!(r#"{{"properties": {{"a": {{"$ref": "{reference}"}}, "count": {{"type": "integer"}}}}}}"#);
    sandbox.chart(chart, SETTINGS).write(&format!("{chart}/values.schema.json"), schema)
}

/// Runs with all plain HTTP going to a server that answers `/STATUS.json` with that status.
fn behind_a_proxy(sandbox: &Sandbox, line: &str) -> Ran {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let head: String =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let status = ["200", "404"].into_iter().find(|status| head.contains(&format!("/{status}.json"))).unwrap_or("503");
            let _ = write!(stream, "HTTP/1.1 {status} Mock\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{{}}");
        }
    });
    finish(sandbox.command(line).env("HTTP_PROXY", &url).env("http_proxy", &url))
}

/// A root with a child for each of these charts under `git/`.
fn children(sandbox: &Sandbox, names: &[&str]) -> &'static str {
    let child = |name: &&str| {
        format!(
            "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}
spec:
  project: default
  destination: {{server: 'https://kubernetes.default.svc', namespace: default}}
  syncPolicy: {{automated: {{}}}}
  source: {{repoURL: 'https://git.example.invalid/charts', path: {name}}}\n"
        )
    };
    sandbox.write("root/children.yaml", names.iter().map(child).collect::<String>());
    "check root --repo-alias https://git.example.invalid/charts=git --steps install --out out"
}

#[test]
fn a_preview_names_the_lookup_that_it_failed_on_and_no_other() {
    let sandbox = Sandbox::new();
    let phrases = ["relies on `lookup` (templates/all.yaml:1)", "render without `lookup`", "Helm 3.19.0 stood in for 3.19.4"];
    sandbox.chart("c", LOOKS_UP).run("check c").expect(1, &phrases);
    let ran = sandbox.chart("c", &LOOKS_UP.replace("$found.data", ".Values.a")).run("check c").expect(1, &["no login"]);
    assert!(!ran.text.contains("lookup"), "{}", ran.text);
    let helper = "{{ define \"key\" }}{{ if not .Release.IsUpgrade }}{{ required \"no key\" .Values.a }}{{ end }}{{ end }}";
    sandbox.chart("c", "a: {{ include \"key\" . | quote }}").write("c/templates/_helpers.tpl", helper);
    sandbox.run("check c").expect(1, &["`.Release.IsUpgrade` (templates/_helpers.tpl:1)", "a first install"]);
    let helper = "{{ define \"key\" }}\n  {{- (lookup \"v1\" \"Secret\" \"a\" \"b\").data.key }}{{ end }}";
    sandbox.write("c/templates/_helpers.tpl", helper).run("check c").expect(1, &["`lookup` (templates/_helpers.tpl:2)"]);
}

#[test]
fn a_chart_that_asks_for_the_shipped_helm_is_inconclusive() {
    let sandbox = Sandbox::new();
    sandbox.chart("c", ASKS_FOR_HELM).run("check c --out out").expect(3, &["test of Helm's version (templates/all.yaml:1)"]);
    assert_eq!(sandbox.report("out")["scenarios"][0]["verdict"], "inconclusive");
}

#[test]
fn a_schema_with_a_urn_renders_and_is_still_enforced() {
    let sandbox = Sandbox::new();
    with_schema(&sandbox, "c", "urn:example:any").run("images list c").expect(0, &[]);
    sandbox.run("check c --set count=many").expect(1, &["render-error", "/count"]);
}

#[test]
#[ignore = "downloads two more releases of Helm"]
fn older_releases_take_the_schemas_that_their_own_helm_takes() {
    let sandbox = Sandbox::new();
    with_schema(&sandbox, "remote", "http://schemas.example.invalid/200.json");
    sandbox.chart("lax", SETTINGS).write("lax/values.schema.json", r##"{"properties": {"a": {"$id": "#/properties/a"}}}"##);
    for (chart, argocd) in [("remote", "3.1"), ("lax", "3.1"), ("remote", "2.12"), ("lax", "2.12")] {
        behind_a_proxy(&sandbox, &format!("images list {chart} --argocd {argocd}")).expect(0, &[]);
    }
}

#[test]
fn each_child_that_does_not_render_gets_its_own_cause() {
    let sandbox = Sandbox::new();
    sandbox.chart("git/looks", LOOKS_UP).chart("git/asks", ASKS_FOR_HELM);
    with_schema(&sandbox, "git/urn", "urn:example:any");
    for (chart, status) in [("fetched", 200), ("dangling", 404), ("unreached", 503)] {
        with_schema(&sandbox, &format!("git/{chart}"), &format!("http://schemas.example.invalid/{status}.json"));
    }
    let line = children(&sandbox, &["looks", "asks", "urn", "fetched", "dangling", "unreached"]);
    let ran = behind_a_proxy(&sandbox, line).expect(
        1,
        &[
            "relies on `lookup` (templates/all.yaml:1)",
            "undecided: Application/argocd/asks fails to render on a test of Helm's version",
            "undecided: Application/argocd/unreached has a values.schema.json with a `$ref` that could not be fetched",
            "note: Helm 3.19.0 stood in for 3.19.4",
        ],
    );
    let report = sandbox.report("out");
    let findings = report["scenarios"][0]["findings"].as_array().unwrap();
    let blamed: Vec<_> =
        findings.iter().map(|finding| finding["message"].as_str().unwrap().split([':', ' ']).next().unwrap()).collect();
    assert_eq!(blamed, ["Application/argocd/dangling", "Application/argocd/looks"], "{}", ran.text);
    assert_eq!(report["scenarios"][0]["reasons"].as_array().unwrap().len(), 2, "{}", ran.text);
}

#[test]
fn a_remote_schema_is_egress_in_a_disconnected_cluster() {
    let sandbox = Sandbox::new();
    with_schema(&sandbox, "c", "http://schemas.example.invalid/503.json");
    let ran =
        behind_a_proxy(&sandbox, "check c --mode disconnected --steps install").expect(1, &["needs schemas.example.invalid"]);
    assert!(!ran.text.contains("render-error") && !ran.text.contains("undecided"), "{}", ran.text);
}

#[test]
fn a_helm_that_cannot_start_or_is_killed_is_an_error() {
    let sandbox = Sandbox::new();
    let listed = sandbox.chart("c", SETTINGS).run("images build --provider local").expect(0, &[]).stdout;
    let folder = listed.lines().find(|folder| folder.contains("kubernetes-helm")).unwrap().rsplit('/').next().unwrap();
    let cases =
        [("#!/bin/sh\nkill -9 $$", 0o755, "killed"), ("#!/bin/sh\nexit 1", 0o755, "exit status"), ("", 0o644, "cannot start")];
    for (script, mode, cause) in cases {
        // A cache of its own, in which the script counts as installed.
        let program = format!("cache/programs/{folder}/bin/helm");
        sandbox.write(&program, script).write(&format!("cache/programs/{folder}/.complete"), format!("helm {}\n", script.len()));
        std::fs::set_permissions(sandbox.path(&program), std::fs::Permissions::from_mode(mode)).unwrap();
        let mut check = sandbox.command("check c --out out");
        finish(check.env("SYNCPROOF_CACHE_DIR", sandbox.path("cache"))).expect(3, &[cause]);
        assert_eq!(sandbox.report("out")["scenarios"][0]["verdict"], "error");
    }
}

#[test]
fn a_preview_that_lacks_some_of_the_values_is_not_final() {
    let sandbox = Sandbox::new();
    sandbox.chart("c", "{{ required \"no domain\" .Values.domain }}").write("bad.yaml", "{");
    // The manifests end the run between the preview and the cluster.
    let is_final = |flags: &str| {
        sandbox.run(&format!("check c --argocd-manifests bad.yaml --out out {flags}")).expect(2, &["bad.yaml"]);
        sandbox.histories("out")[0].contains("renderFailed")
    };
    assert!(is_final("") && !is_final("--root-spec '{source: {helm: {valueFiles: [a.yaml]}}}'"));
    sandbox.write("c/.argocd-source-c.yaml", "helm: {valueFiles: [a.yaml]}");
    assert!(!is_final(""));
}

#[test]
fn a_project_that_the_api_server_rejects_is_bad_input() {
    let sandbox = Sandbox::new();
    let project = "{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: Shop_1}, spec: {}}";
    let ran = sandbox.chart("c", SETTINGS).write("project.yaml", project).run("check c --project project.yaml");
    let ran = ran.expect(2, &["project.yaml: AppProject/argocd/Shop_1 was rejected"]);
    assert!(!ran.text.contains("template"), "{}", ran.text);
}
