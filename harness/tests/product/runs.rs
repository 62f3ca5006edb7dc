//! Whole runs on the local provider, for what a suite cannot express.

use std::io::{BufRead, BufReader, Write};

use crate::support::{Sandbox, eventually, files_below, finish, fixture, start_installing};

#[test]
fn a_stored_history_is_judged_the_same_and_a_damaged_one_is_an_error() {
    let sandbox = Sandbox::new();
    let chart = fixture("late-rights/faulty");
    sandbox
        .run(&format!("check {chart} --mode gated+acm-less --out out"))
        .expect(1, &["deadlock", "templates/rights.yaml", "rerun: syncproof check"]);
    assert_eq!((sandbox.leftovers().len(), sandbox.processes().len()), (0, 0));
    sandbox.run("report out --out again").expect(1, &[]);
    assert_eq!(sandbox.report("out"), sandbox.report("again"));

    let history = files_below(&sandbox.path("out")).into_iter().find(|file| file.ends_with("history.jsonl")).unwrap();
    let text = std::fs::read_to_string(&history).unwrap();
    std::fs::write(&history, text.replacen("\"stepStarted\"", "\"stepSta", 1)).unwrap();
    sandbox.run("report out").expect(3, &["the history has a gap"]);
    std::fs::write(&history, text.replacen("\"format\":2", "\"format\":3", 1)).unwrap();
    sandbox.run("report out").expect(2, &["its format is 3", "upgrade syncproof"]);
}

#[test]
fn planted_secrets_reach_no_file() {
    let sandbox = Sandbox::new();
    let template = "
apiVersion: v1
kind: Secret
metadata:
  name: login
  annotations: {copy: {{ .Values.password }}}
stringData: {password: {{ .Values.password }}, key: {{ .Values.key }}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rejected
  labels: {echo: '{{ .Values.password }}!'}
";
    sandbox.chart("c", &template.replace("}}}", "}} }")).write("values.yaml", "password: planted-in-a-file");
    sandbox.run("check c -f values.yaml --set key=planted-in-a-flag --out out").expect(1, &["sync-failed", "hidden:"]);
    let written = files_below(&sandbox.path("out"))
        .into_iter()
        .map(|file| (file.display().to_string(), std::fs::read_to_string(file).unwrap()));
    let all: Vec<_> = written.collect();
    assert!(all.len() > 6, "the logs are among the files");
    for (name, text) in all {
        // The second is "planted-in-a" in base64.
        assert!(!text.contains("planted-in-a") && !text.contains("cGxhbnRlZC1pbi1h"), "{name} leaks");
    }
}

#[test]
fn values_reach_helm_as_written_however_they_were_saved() {
    let sandbox = Sandbox::new();
    sandbox.chart(
        "my chärt/c",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: echo}\ndata:\n  all: {{ toJson .Values | quote }}\n",
    );
    sandbox.write("my välues.yml", "\u{feff}a: &x {n: 010, t: 'yes'}\r\nb: *x\r\n---\r\nc: é $HOME\r\n");
    let expected = r#"{"a":{"false":8,"t":"yes"},"b":{"false":8,"t":"yes"},"c":"é $HOME","d":"$HOME,x","e":["p","q"]}"#;
    let step =
        serde_json::json!({"assert": {"always": {"object": "ConfigMap/echo", "has": {"data": {"all": expected}}}}}).to_string();
    finish(sandbox.command(r"check 'my chärt/c' -f 'my välues.yml' --set 'd=$HOME\,x,e={p,q}' --steps install --step").arg(step))
        .expect(0, &[]);
}

#[test]
fn perturbing_holds_a_workload_back_and_its_seed_replays() {
    let sandbox = Sandbox::new();
    let unscheduled = "--step '{assert: {never: {object: Pod/*, where: \"object.metadata.name.startsWith(\\\"web\\\") && object.spec.tolerations.size() > 2\"}}}'";
    let line = format!("check {} --steps install {unscheduled} --out out", fixture("one-deployment"));
    sandbox.run(&format!("{line} --perturb")).expect(1, &["Deployment/one-deployment/web was held back"]);
    let first = sandbox.report("out")["scenarios"][0].clone();
    assert!(first["seconds"]["converge"].as_f64().unwrap() >= 8.0);
    let seed = first["rerun"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
    sandbox.run(&format!("{line} --seed {seed}")).expect(1, &[first["notes"][0].as_str().unwrap()]);
}

#[test]
fn helm_logins_are_used_for_a_remote_chart_and_never_written() {
    let sandbox = Sandbox::new();
    let mut package = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    package.append_dir_all("one-deployment", fixture("one-deployment")).unwrap();
    let package = package.into_inner().unwrap().finish().unwrap();
    // Go sends nothing for a loopback address through a proxy, but does for this spelling of one.
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://127.1:{}/private", server.local_addr().unwrap().port());
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let request: String =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let index = b"apiVersion: v1\nentries:\n  one-deployment: [{apiVersion: v2, name: one-deployment, version: 1.0.0, urls: [c.tgz]}]\n";
            let (status, body) = match request.contains("bWU6cGxhbnRlZC1sb2dpbg==") {
                true => (200, if request.contains("index.yaml") { &index[..] } else { &package }),
                false => (401, &[][..]),
            };
            let _ = write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len())
                .and_then(|()| stream.write_all(body));
        }
    });
    sandbox
        .write("repositories.yaml", format!("repositories: [{{name: p, url: '{url}', username: me, password: planted-login}}]"));
    let mut check = sandbox.command(&format!("check {url}/one-deployment@1.0.0 --steps install --out out"));
    finish(check.env("HELM_REPOSITORY_CONFIG", sandbox.path("none.yaml"))).expect(3, &["needs credentials"]);
    finish(check.env("HELM_REPOSITORY_CONFIG", sandbox.path("repositories.yaml"))).expect(0, &[]);
    for text in files_below(&sandbox.path("out")).into_iter().map(|file| std::fs::read_to_string(file).unwrap()) {
        assert!(!text.contains("planted-login") && !text.contains("bWU6cGxhbnRlZC1sb2dpbg"));
    }
}

#[test]
fn advice_still_verifies_when_a_file_is_saved_during_the_run() {
    let sandbox = Sandbox::new();
    finish(sandbox.program("cp").args(["-rL", &fixture("late-rights/faulty"), "chart"])).expect(0, &[]);
    let check = "check chart --mode gated+acm-less --steps install --verify-advice --out out";
    let child = start_installing(&mut sandbox.command(check));
    sandbox.write("chart/README.md", "saved meanwhile");
    child.wait_with_output().unwrap();
    let outcome = &sandbox.report("out")["scenarios"][0];
    assert_eq!(outcome["advicePassed"], true, "{}", outcome["notes"]);
}

#[test]
fn a_kept_cluster_outlives_the_run_until_it_is_cleaned() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("check {} --steps install --keep", fixture("overlay")))
        .expect(0, &["export KUBECONFIG=", "Argo CD's own UI"]);
    sandbox.run("clean").expect(0, &["nothing to remove"]);
    assert!(sandbox.processes().iter().any(|(_, command)| command.contains("kube-apiserver")));
    sandbox.run("clean --kept").expect(0, &["removed"]);
    eventually("the kept cluster's end", || sandbox.processes().is_empty() && sandbox.leftovers().is_empty());
}

#[test]
fn a_bundle_fills_an_empty_cache_unless_it_is_damaged() {
    let sandbox = Sandbox::new();
    sandbox.run("images export --provider local bundle.tar").expect(0, &[]);
    // A channel that is not there: any download would fail.
    let offline = |line: &str| {
        finish(sandbox.command(line).env("SYNCPROOF_CACHE_DIR", sandbox.path("cache")).env("SYNCPROOF_CHANNEL", "file:///none"))
    };
    offline("images import bundle.tar").expect(0, &["imported"]);
    let ran = offline(&format!("check {} --steps install", fixture("overlay"))).expect(0, &[]);
    assert!(!ran.text.contains("downloading"));
    let bundle = std::fs::OpenOptions::new().write(true).open(sandbox.path("bundle.tar")).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&bundle, b"damage", 5_000_000).unwrap();
    offline("images import bundle.tar").expect(2, &["do not match their checksums"]);
}
