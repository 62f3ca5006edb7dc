//! Inline prerequisites, and a prerequisite's own copy of a CRD.

use serde_json::{Value, json};

use crate::support::{Sandbox, files_below};

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n";

fn definition(group: &str, kind: &str, version: &str, scope: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let version = json!({"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let spec = json!({"group": group, "names": {"kind": kind, "plural": plural}, "scope": scope, "versions": [version]});
    let metadata = json!({"name": format!("{plural}.{group}")});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
        .to_string()
}

#[test]
fn bad_inline_text_is_refused_before_any_cluster() {
    let sandbox = Sandbox::new();
    sandbox.chart("c", SETTINGS);
    let secret = "apiVersion: v1, kind: Secret, metadata: {name: a}";
    let cases = [
        ("{kind: [".into(), "is not one YAML object"),
        ("{a: b}\n---\n{a: b}".into(), "is not one YAML object"),
        ("{kind: Node, metadata: a}".into(), "lacks apiVersion, metadata.name"),
        (format!("{{{secret}, data: {{k: a-b}}}}"), "not base64"),
        (format!("{{{secret}, stringData: {{k: 1}}}}"), "not text"),
        (format!("{{{secret}, stringdata: {{k: a}}}}"), "no Secret has"),
    ];
    for (text, cause) in cases {
        sandbox.run(&format!("check c --prerequisite '{text}'")).expect(2, &["an inline prerequisite", cause]);
    }
    sandbox.write("s.yaml", format!("scenarios: [{{subject: c, prerequisites: [{{{secret}}}]}}]"));
    sandbox.run("list s.yaml").expect(2, &["s.yaml:1", "in quotes"]);
}

#[test]
fn an_inline_prerequisite_survives_the_rerun_command() {
    let sandbox = Sandbox::new();
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"k": "it's a=b, c"}});
    let flag = shlex::try_join(["--prerequisite", &settings.to_string()]).unwrap();
    sandbox.chart("c", "{{ fail \"no\" }}").run(&format!("check c {flag} --out out")).expect(1, &[]);
    let rerun = shlex::split(sandbox.report("out")["scenarios"][0]["rerun"].as_str().unwrap()).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&rerun[4]).unwrap(), settings);
}

#[test]
fn inline_manifests_and_second_copies_of_definitions_install() {
    let sandbox = Sandbox::new();
    let widgets = |version| definition("example.test", "Widget", version, "Namespaced");
    // Each would break its kind if it replaced the cluster's: the schemas keep no field, and a scope cannot change.
    let copies = [
        definition("argoproj.io", "Application", "v1alpha1", "Namespaced"),
        definition("route.openshift.io", "Route", "v1", "Namespaced"),
        definition("monitoring.coreos.com", "PodMonitor", "v1", "Cluster"),
    ];
    let with_widgets = |version| format!("{}\n---\n{}", copies.join("\n---\n"), widgets(version));
    sandbox.write("suites/copies.yaml", with_widgets("v2")).chart("suites/operator", &with_widgets("v3"));
    let widget = |version| format!("---\napiVersion: example.test/{version}\nkind: Widget\nmetadata: {{name: {version}}}\n");
    sandbox.chart("suites/c", &["v1", "v2", "v3"].map(widget).concat());
    let secret = |key| format!("{{apiVersion: v1, kind: Secret, metadata: {{name: login}}, stringData: {{{key}: planted}}}}");
    let prerequisites = [
        widgets("v1"),
        "copies.yaml".into(),
        "operator".into(),
        secret("a"),
        secret("b"),
        "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.test/disks}".into(),
        "{apiVersion: v1, kind: Node, metadata: {name: simulated, labels: {disk: ssd}}}".into(),
    ];
    let has = |object: &str, fields: Value| json!({"assert": {"eventually": {"object": object, "has": fields}}});
    let steps = [
        json!("install"),
        has("Node/simulated", json!({"metadata": {"labels": {"disk": "ssd", "kubernetes.io/os": "linux"}}})),
        has("Secret/c/login", json!({"stringData": {"a": "planted", "b": "planted"}})),
        has("StorageClass/fast", json!({"provisioner": "example.test/disks"})),
    ];
    let scenario = json!({"subject": "c", "modes": ["openshift"], "prerequisites": prerequisites, "steps": steps});
    sandbox.write("suites/s.yaml", json!({"scenarios": [scenario]}).to_string());
    let ran = sandbox.run("run suites/s.yaml --out out").expect(0, &[]);
    let notes = sandbox.report("out")["scenarios"][0]["notes"].to_string();
    assert!(notes.contains("applications.argoproj.io stood in") && !notes.contains("widgets"), "{notes}");
    let written = files_below(&sandbox.path("out")).into_iter().map(|file| std::fs::read_to_string(file).unwrap());
    assert!(written.chain([ran.text]).all(|text| !text.contains("planted") && !text.contains("cGxhbnRl")));
}

#[test]
fn labels_for_a_node_that_does_not_exist_make_no_node() {
    let sandbox = Sandbox::new();
    let flag = "--prerequisite '{apiVersion: v1, kind: Node, metadata: {name: absent, labels: {a: b}}}'";
    sandbox.chart("c", SETTINGS).run(&format!("check c {flag}")).expect(3, &["there is no Node/absent to label; the nodes are"]);
}
