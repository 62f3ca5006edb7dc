//! When the harness or the machine fails, the verdict is `error`: never a pass, and never the chart's fault.
//! Evidence that could not be collected is recorded as missing.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Child;

use rustix::process::{
    Pid, PidfdFlags, PidfdGetfdFlags, Resource, Rlimit, Signal, kill_process, pidfd_getfd, pidfd_open, prlimit,
};
use serde_json::Value;

use crate::support::{PROGRAM, Sandbox, eventually, files_below, finish, fixture, start_installing};

fn slow_check() -> String {
    format!("check {} --set seconds=100 --mode clean,gated -j1 --fail-fast --out out", fixture("slow-start"))
}

#[track_caller]
fn ends_in_error(sandbox: &Sandbox, child: Child, reason: &str) {
    let code = child.wait_with_output().unwrap().status.code();
    let report = sandbox.report("out");
    let scenario = &report["scenarios"][0];
    assert_eq!(
        (code, scenario["verdict"].as_str(), scenario["findings"].to_string()),
        (Some(3), Some("error"), "[]".into()),
        "{report:#}"
    );
    assert!(scenario["reasons"].to_string().contains(reason), "{}", scenario["reasons"]);
    assert_eq!(report["notRun"].as_array().unwrap().len(), 1);
    assert_eq!((sandbox.processes(), sandbox.leftovers()), (Vec::new(), Vec::new()));
}

#[test]
fn ctrl_c_and_sigterm_clean_up_and_leave_a_partial_report() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = Sandbox::new();
        let child = start_installing(&mut sandbox.command(&slow_check()));
        kill_process(Pid::from_child(&child), signal).unwrap();
        ends_in_error(&sandbox, child, "interrupted");
    }
}

#[test]
fn after_sigkill_children_die_and_clean_takes_only_what_is_ours() {
    let sandbox = Sandbox::new();
    let mut child = start_installing(&mut sandbox.command(&slow_check()));
    sandbox.run("clean").expect(0, &["nothing to remove"]);
    assert!(sandbox.processes().len() >= 7);
    child.kill().and_then(|()| child.wait()).unwrap();
    eventually("the children's end", || {
        sandbox.processes().is_empty() && sandbox.leftovers().iter().all(|folder| !folder.join("kubeconfig").exists())
    });
    let foreign = sandbox.temporary().join("syncproof-run-of-someone-else");
    std::fs::create_dir(&foreign).unwrap();
    sandbox.run("clean").expect(0, &["removed"]);
    assert_eq!(sandbox.leftovers(), [foreign]);
    sandbox.run("report out").expect(3, &["2 not run"]);
}

#[test]
fn a_killed_part_of_the_cluster_is_an_error() {
    for (mark, reason) in
        [("kube-apiserver", "kube-apiserver stopped"), ("--persist-resource-health", "argocd-application-controller stopped")]
    {
        let sandbox = Sandbox::new();
        let child = start_installing(&mut sandbox.command(&slow_check()));
        let (victim, _) = sandbox.processes().into_iter().find(|(_, command)| command.contains(mark)).unwrap();
        kill_process(Pid::from_raw(victim).unwrap(), Signal::KILL).unwrap();
        ends_in_error(&sandbox, child, reason);
    }
}

#[test]
fn an_audit_log_that_can_no_longer_be_read_is_an_error() {
    let sandbox = Sandbox::new();
    let child = start_installing(&mut sandbox.command(&slow_check()));
    let log = sandbox.leftovers().into_iter().map(|folder| folder.join("audit.jsonl")).find(|log| log.exists()).unwrap();
    std::fs::remove_file(&log).and_then(|()| std::fs::create_dir(&log)).unwrap();
    ends_in_error(&sandbox, child, "the audit log stopped");
}

/// Shuts down each TCP connection that the process has made. Returns how many there were.
fn cut_connections(child: &Child) -> usize {
    let process = pidfd_open(Pid::from_child(child), PidfdFlags::empty()).unwrap();
    let numbers = std::fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().flatten();
    let numbers = numbers.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let streams = numbers.filter_map(|number| pidfd_getfd(&process, number, PidfdGetfdFlags::empty()).ok()).map(TcpStream::from);
    streams.filter(|stream| stream.peer_addr().is_ok() && stream.shutdown(Shutdown::Both).is_ok()).count()
}

#[test]
#[ignore = "needs the right to trace a child process, which containers often lack"]
fn broken_watches_resume_without_losing_an_object() {
    let sandbox = Sandbox::new();
    let line = format!("check {} --set seconds=8 --steps install --out out", fixture("slow-start"));
    let child = start_installing(&mut sandbox.command(&line));
    eventually("the pod", || history_so_far(&sandbox).contains(r#""phase":"Running","conditions""#));
    assert!(cut_connections(&child) > 30, "there is a watch for each kind");
    let code = child.wait_with_output().unwrap().status.code();
    assert_eq!(code, Some(0), "{:#}", sandbox.report("out"));
    assert!(sandbox.histories("out")[0].contains(r#""readyReplicas":1"#), "what happened after the cut is on record");
}

fn history_so_far(sandbox: &Sandbox) -> String {
    let history = files_below(&sandbox.path("out")).into_iter().find(|file| file.ends_with("history.jsonl"));
    String::from_utf8_lossy(&std::fs::read(history.unwrap()).unwrap()).into()
}

#[test]
fn a_history_that_cannot_be_written_is_an_error() {
    let sandbox = Sandbox::new();
    // A size limit fails writes as a full disk does, and needs no privilege.
    let mut shell = sandbox.program("sh");
    let child = start_installing(shell.args(["-c", &format!("trap '' XFSZ; exec \"$0\" {}", slow_check()), PROGRAM]));
    prlimit(Some(Pid::from_child(&child)), Resource::Fsize, Rlimit { current: Some(100_000), maximum: Some(100_000) }).unwrap();
    ends_in_error(&sandbox, child, "cannot write the history");
}

#[test]
fn a_corrupt_or_interrupted_download_is_an_error_and_is_not_cached() {
    for promised in [7, 7_000_000] {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let channel = format!("http://{}/channel", server.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in server.incoming().flatten() {
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
                let _ = write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {promised}\r\nConnection: close\r\n\r\ngarbage");
            }
        });
        let sandbox = Sandbox::new();
        let mut check = sandbox.command(&format!("check {}", fixture("one-deployment")));
        check.env("SYNCPROOF_CACHE_DIR", sandbox.path("cache")).env("SYNCPROOF_CHANNEL", channel);
        for _ in 0..2 {
            finish(&mut check).expect(3, &["downloading kubernetes-helm", "error: cannot download"]);
        }
    }
}

/// The records of the first scenario's history.
fn records(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.histories("out")[0].lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn having<'a>(records: &'a [Value], entry: &str) -> Vec<&'a Value> {
    records.iter().filter_map(|record| record.get(entry)).collect()
}

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n";

#[test]
fn a_refresh_that_a_policy_refuses_is_not_recorded_as_done() {
    let policy = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-refresh}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [argoproj.io], apiVersions: ['*'], operations: [UPDATE], resources: [applications]}]}
  validations: [{expression: \"request.userInfo.username.startsWith('system:')\"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-refresh}
spec: {policyName: no-refresh, validationActions: [Deny]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: later, annotations: {argocd.argoproj.io/sync-wave: '1'}}
";
    let sandbox = Sandbox::new();
    sandbox.chart("locked", policy).run("check locked --steps install --timeout 20s --out out");
    let records = records(&sandbox);
    let unobserved = having(&records, "unobserved");
    assert!(matches!(unobserved[..], [reason] if reason.to_string().contains("no-refresh")), "{unobserved:?}");
    assert_eq!(having(&records, "refreshed").len(), 0);
    assert_eq!(sandbox.report("out")["scenarios"][0]["verdict"], "inconclusive");
}

/// A definition that serves only `version`, and stores `v1`.
fn widgets(version: &str, conversion: &str) -> String {
    let schema = "{openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}";
    let versions = ["v1", "v2"]
        .map(|name| format!("{{name: {name}, served: {}, storage: {}, schema: {schema}}}", name == version, name == "v1"));
    format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: widgets.shop.example}}
spec: {{group: shop.example, scope: Namespaced, names: {{kind: Widget, plural: widgets}}, versions: [{}], conversion: {conversion}}}\n",
        versions.join(", ")
    )
}

fn widget(version: &str, name: &str) -> String {
    format!("---\napiVersion: shop.example/{version}\nkind: Widget\nmetadata: {{name: {name}}}\n")
}

#[test]
fn a_definition_that_is_changed_deleted_and_made_again_stays_watched() {
    let sandbox = Sandbox::new();
    let plain = "{strategy: None}";
    sandbox.chart("shop", &(widgets("v1", plain) + &widget("v1", "first")));
    sandbox.write("changed.yaml", widgets("v2", plain) + &widget("v2", "second"));
    sandbox.write("again.yaml", widgets("v1", plain) + &widget("v1", "third"));
    let steps = "[install, delete, apply: again.yaml, apply: changed.yaml, assert: {eventually: {object: Widget/second}}]";
    sandbox.write("s.yaml", format!("scenarios: [{{subject: shop, timeout: 30s, steps: {steps}}}]"));
    sandbox.run("run s.yaml --out out").expect(0, &["1 pass"]);
    let records = records(&sandbox);
    let names = |entry, name: &str| -> Vec<String> {
        let widgets = having(&records, entry).into_iter().filter(|found| found["kind"] == "Widget");
        widgets.map(|found| found.pointer(name).unwrap().as_str().unwrap().into()).collect()
    };
    assert_eq!(names("deleted", "/name"), ["first"]);
    assert!(names("object", "/metadata/name").contains(&"third".into()));
    assert_eq!(having(&records, "unobserved"), [&Value::Null; 0]);
}

#[test]
fn a_kind_that_cannot_be_read_is_recorded_as_unobserved() {
    let sandbox = Sandbox::new();
    let service = "{service: {namespace: shop, name: absent}}";
    let conversion = format!("{{strategy: Webhook, webhook: {{conversionReviewVersions: [v1], clientConfig: {service}}}}}");
    sandbox.chart("shop", SETTINGS).write("stored.yaml", widgets("v1", "{strategy: None}") + &widget("v1", "first"));
    sandbox.write("broken.yaml", widgets("v2", &conversion));
    let steps = "[install, apply: stored.yaml, apply: broken.yaml, assert: {eventually: {object: Widget/absent}}]";
    sandbox.write("s.yaml", format!("scenarios: [{{subject: shop, timeout: 25s, steps: {steps}}}]")).run("run s.yaml --out out");
    let records = records(&sandbox);
    let unobserved = having(&records, "unobserved");
    assert!(matches!(unobserved[..], [reason] if reason.to_string().contains("kind Widget")), "{unobserved:?}");
}

#[test]
fn perturbing_holds_a_workload_back_after_a_delete_step_and_says_when_there_is_none() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("check {} --steps install,delete --perturb --out out", fixture("one-deployment"))).expect(0, &[]);
    assert!(sandbox.histories("out")[0].contains("Deployment/one-deployment/web was held back"));
    sandbox.chart("idle", SETTINGS).run("check idle --steps install --perturb").expect(0, &["--perturb held nothing back"]);
}

#[test]
fn the_simulated_node_refuses_what_a_kubelet_refuses() {
    let pod = |name: &str, context: &str| {
        let spec = format!("{{securityContext: {context}, containers: [{{name: main, image: tool}}]}}");
        format!("---\napiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec: {spec}\n")
    };
    let pods = pod("root", "{runAsNonRoot: true, runAsUser: 0}")
        + &pod("tuned", "{sysctls: [{name: net.core.somaxconn, value: '1024'}]}");
    let sandbox = Sandbox::new();
    sandbox.chart("shop", &pods).run("check shop --steps install --timeout 20s --out out").expect(1, &[]);
    let history = &sandbox.histories("out")[0];
    assert!(history.contains("breaks non-root policy") && history.contains("Pod was rejected: forbidden sysctl"));
}

fn application(name: &str, sources: &str) -> String {
    format!(
        "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}
spec:
  project: default
  destination: {{server: 'https://kubernetes.default.svc', namespace: {name}}}
  syncPolicy: {{automated: {{}}, syncOptions: [CreateNamespace=true]}}
  {sources}\n"
    )
}

/// Installs an Application for each kind of source, then changes one's values and changes them back.
fn every_source_has_its_render_on_record(argocd: &str) {
    let git = |rest: &str| format!("{{repoURL: 'https://git.example.invalid/shop', {rest}}}");
    let chart = |url: &str, version: &str, colour: &str| {
        format!("{{repoURL: '{url}', chart: paint, targetRevision: '{version}', helm: {{valuesObject: {{colour: {colour}}}}}}}")
    };
    let (index, registry) = ("https://charts.example.invalid/stable", "registry.example.invalid/charts");
    let sources = [
        ("directory", format!("source: {}", git("path: plain")), 1),
        ("kustomize", format!("source: {}", git("path: overlay")), 1),
        ("empty", format!("source: {}", git("path: empty")), 0),
        ("prefixed", format!("source: {}", chart(index, "v1.0.0", "red")), 1),
        ("range", format!("source: {}", chart(index, "1.x", "red")), 1),
        ("oci", format!("source: {}", chart(registry, "1.0.0", "red")), 1),
        ("several", format!("sources: [{}, {}, {}]", git("ref: values"), git("path: plain"), chart(index, "1.*", "red")), 2),
    ];
    let sandbox = Sandbox::new();
    sandbox.chart("paint", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: paint}\ndata: {colour: {{ .Values.colour }} }\n");
    sandbox.write("git/plain/settings.yaml", SETTINGS).write("git/empty/README.md", "");
    sandbox.write("git/overlay/settings.yaml", SETTINGS).write("git/overlay/kustomization.yaml", "resources: [settings.yaml]");
    let children: String = sources.iter().map(|(name, source, _)| application(name, source)).collect();
    sandbox.chart("root", SETTINGS).write("all.yaml", children);
    for colour in ["red", "blue"] {
        sandbox.write(&format!("{colour}.yaml"), application("returning", &format!("source: {}", chart(index, "1.0.0", colour))));
    }
    let paint = |colour| {
        format!(
            "apply: {colour}.yaml, assert: {{eventually: {{object: ConfigMap/returning/paint, has: {{data: {{colour: {colour}}}}}}}}}"
        )
    };
    // No step waits for an administrator's Applications.
    let synced = sources.each_ref().map(|(name, ..)| {
        format!("assert: {{eventually: {{object: Application/argocd/{name}, has: {{status: {{sync: {{status: Synced}}}}}}}}}}")
    });
    let steps =
        format!("[install, {}, {}, {}, apply: all.yaml, {}]", paint("red"), paint("blue"), paint("red"), synced.join(", "));
    let aliases = format!("['https://git.example.invalid/shop=git', '{index}=paint', '{registry}=paint']");
    sandbox.write("s.yaml", format!("scenarios: [{{subject: root, timeout: 2m, repoAliases: {aliases}, steps: {steps}}}]"));
    let ran = sandbox.run(&format!("run s.yaml --argocd {argocd} --out out"));
    let records = records(&sandbox);
    let last_render = |name: &str| {
        let render = having(&records, "render").into_iter().rfind(|render| render["app"]["name"] == name);
        render.unwrap_or_else(|| panic!("{name} has no render:\n{}", ran.text))["objects"].as_array().unwrap()
    };
    assert_eq!(last_render("returning")[0]["data"]["colour"], "red", "{}", ran.text);
    for (name, _, objects) in sources {
        assert_eq!(last_render(name).len(), objects, "{name}");
    }
}

#[test]
fn every_source_has_its_render_on_record_with_the_newest_argo_cd() {
    every_source_has_its_render_on_record("3.4");
}

#[test]
#[ignore = "downloads three more releases of Argo CD"]
fn every_source_has_its_render_on_record_with_older_releases() {
    ["2.12", "3.1", "3.3"].into_iter().for_each(every_source_has_its_render_on_record);
}
