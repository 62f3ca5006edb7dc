//! What only kind can show. Run these with `cargo test --test product kind:: -- --ignored`.

use std::io::{BufRead, BufReader, Write};
use std::sync::mpsc;

use crate::support::{Sandbox, finish, fixture, start_installing};

fn docker(sandbox: &Sandbox, line: &str) -> String {
    finish(sandbox.program("docker").args(shlex::split(line).unwrap())).expect(0, &[]).stdout.trim().into()
}

/// The networks of clusters that runs in this sandbox made.
fn clusters(sandbox: &Sandbox) -> usize {
    let owners = docker(sandbox, r#"network ls --format '{{.Label "syncproof.test/owner"}}'"#);
    owners.lines().filter(|owner| owner.starts_with(sandbox.temporary().to_str().unwrap())).count()
}

/// Also leaves the toolbox in the engine, for tests that tag it.
fn warm_up(sandbox: &Sandbox) {
    if !finish(sandbox.program("docker").args(["image", "inspect", "syncproof.test/toolbox:1"])).text.contains("RepoTags") {
        sandbox.run(&format!("check {} --provider kind --steps install", fixture("overlay"))).expect(0, &[]);
    }
}

#[test]
#[ignore = "needs Docker"]
fn a_reused_cluster_keeps_nothing_of_the_scenario_before() {
    let sandbox = Sandbox::new();
    warm_up(&sandbox);
    docker(&sandbox, "tag syncproof.test/toolbox:1 loaded.example.invalid/tool:1");
    let pod = "{containers: [{name: main, image: 'loaded.example.invalid/tool:1', imagePullPolicy: Never, command: [sleep, infinity]}]}";
    sandbox.write("pod.yaml", format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: loaded}}\nspec: {pod}\n"));
    let suite = "
defaults: {timeout: 2m, steps: [install]}
scenarios:
  - {name: 1-leaves, subject: STUCK, loadImages: ['loaded.example.invalid/tool:1'], prerequisites: [pod.yaml, LITTER], steps: [install, delete],
    expect: {findings: [delete-stuck]}}
  - {name: 2-finds-none, subject: EVERYDAY, steps: [install, assert: {never: {object: litter*}}, assert: {never: {object: tenant}}]}
  - {name: 3-finds-no-image, subject: pod.yaml, expect: {verdict: inconclusive, mentions: [--load-image]}}
";
    let suite = suite
        .replace("LITTER", &fixture("litter"))
        .replace("STUCK", &fixture("orphaned-finalizer"))
        .replace("EVERYDAY", &fixture("everyday"));
    sandbox.write("s.yaml", suite).run("run s.yaml --provider kind -j1 --out out").expect(0, &["3 of 3 as expected"]);
    let node = |history: &String| {
        let mut records = history.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        records.find(|record| record["object"]["kind"] == "Node").map(|record| record["object"]["metadata"]["name"].clone())
    };
    let nodes: Vec<_> = sandbox.histories("out").iter().map(node).collect();
    assert!(nodes[0].is_some() && nodes.iter().all(|node| *node == nodes[0]), "one cluster served all three: {nodes:?}");
    assert_eq!((clusters(&sandbox), sandbox.leftovers().len()), (0, 0));
}

#[test]
#[ignore = "needs Docker"]
fn a_pod_reaches_our_server_when_clean_and_only_the_mirror_when_disconnected() {
    let sandbox = Sandbox::new();
    warm_up(&sandbox);
    let gateway = docker(&sandbox, "network inspect bridge --format '{{(index .IPAM.Config 0).Gateway}}'");
    let server = std::net::TcpListener::bind((gateway.as_str(), 0)).unwrap();
    let (url, (visit, visits)) = (format!("http://{}/", server.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let request: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            visit.send(request[0].clone()).unwrap();
            stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
        }
    });
    let images = ["images.example.invalid/migrate:2", "images.example.invalid/report:3"];
    images.iter().for_each(|image| drop(docker(&sandbox, &format!("tag syncproof.test/toolbox:1 {image}"))));
    let suite = "
defaults: {subject: CHARTS/phones-home, modes: [disconnected], steps: [install], timeout: 2m}
scenarios:
  - {name: cut-off, set: [url=URLcut-off], expect: {findings: [egress, unhealthy], mentions: [tried to reach, Failed to connect]}}
  - {name: connected, set: [url=URLconnected], modes: [clean]}
  - {name: by-name, expect: {findings: [egress, unhealthy], mentions: [Job/phones-home/fetch, looked up updates.example.invalid]}}
  - {name: mirrored, subject: CHARTS/stray-images, mirrorList: mirror.txt}
";
    sandbox.write("mirror.txt", images.join("\n")).write("s.yaml", suite.replace("CHARTS/", &fixture("")).replace("URL", &url));
    sandbox.run("run s.yaml --provider kind -j1").expect(0, &["4 of 4 as expected"]);
    assert_eq!(visits.try_iter().collect::<Vec<_>>(), ["GET /connected HTTP/1.1"]);
}

#[test]
#[ignore = "needs Docker"]
fn clean_removes_the_cluster_of_a_killed_run_and_not_of_a_live_one() {
    let sandbox = Sandbox::new();
    let mut child =
        start_installing(&mut sandbox.command(&format!("check {} --set seconds=100 --provider kind", fixture("slow-start"))));
    sandbox.run("clean").expect(0, &[]);
    assert_eq!(clusters(&sandbox), 1);
    child.kill().and_then(|()| child.wait()).unwrap();
    // What is left after a reboot: the cluster's network, and a mount point where its folder was.
    let (owner, host) =
        (sandbox.temporary().join("syncproof-run-rebooted"), std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap());
    std::fs::create_dir_all(owner.join("sockets")).unwrap();
    let labels = format!("--label syncproof.test/owner={} --label syncproof.test/host={host}", owner.display());
    docker(&sandbox, &format!("network create {labels} syncproof-rebooted-{}", child.id()));
    sandbox.run("clean").expect(0, &[]);
    assert_eq!((clusters(&sandbox), sandbox.leftovers().len()), (0, 0));
}
