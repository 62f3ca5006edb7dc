//! What only kind can show. Run these with `cargo test --test product kind:: -- --ignored`.

use std::io::{BufRead, BufReader, Write};
use std::sync::{Mutex, mpsc};

use crate::support::{Sandbox, eventually, finish, fixture, start_installing};

/// `clean` answers for every leftover in the engine, so tests that check its exit code take turns.
static CLEANING: Mutex<()> = Mutex::new(());

fn docker(sandbox: &Sandbox, line: &str) -> String {
    finish(sandbox.program("docker").args(shlex::split(line).unwrap())).expect(0, &[]).stdout.trim().into()
}

/// The names of the clusters that runs in this sandbox made, which are those of their networks.
fn clusters(sandbox: &Sandbox) -> Vec<String> {
    let networks = docker(sandbox, r#"network ls --format '{{.Name}} {{.Label "syncproof.test/owner"}}'"#);
    let owned = networks.lines().filter_map(|line| line.split_once(' '));
    owned.filter(|(_, owner)| owner.starts_with(sandbox.temporary().to_str().unwrap())).map(|(name, _)| name.into()).collect()
}

/// Makes what is left after a reboot: a cluster's network, and a mount point where its folder was.
fn abandoned_network(sandbox: &Sandbox, name: &str) -> String {
    let owner = sandbox.temporary().join(format!("syncproof-run-{name}"));
    std::fs::create_dir_all(owner.join("sockets")).unwrap();
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let labels = format!("--label syncproof.test/owner={} --label syncproof.test/host={host}", owner.display());
    let network = format!("syncproof-{name}-{}", std::process::id());
    docker(sandbox, &format!("network create {labels} {network}"));
    network
}

/// Leaves a process as runc does for a moment while it starts a container. Only cgroup v1 makes it unkillable.
fn freeze_a_process_in(sandbox: &Sandbox, node: &str) {
    let freeze = "sleep infinity >/dev/null 2>&1 & cd /sys/fs/cgroup; if [ -d freezer ]; \
        then mkdir freezer/held && cd freezer/held && echo $! >cgroup.procs && echo FROZEN >freezer.state; \
        else mkdir held && cd held && echo $! >cgroup.procs && echo 1 >cgroup.freeze; fi";
    docker(sandbox, &format!("exec {node} sh -c '{freeze}'"));
    let state = "cd /sys/fs/cgroup; if [ -d freezer ]; then cat freezer/held/freezer.state; else cat held/cgroup.events; fi";
    let state = || docker(sandbox, &format!("exec {node} sh -c '{state}'"));
    eventually("the freeze", || state() == "FROZEN" || state().contains("frozen 1"));
    if state() != "FROZEN" {
        #[expect(clippy::explicit_write, reason = "the test runner hides what `eprintln!` says when a test passes")]
        writeln!(std::io::stderr(), "cgroup v2 lets a frozen process be killed, so thawing a node is not tested here").unwrap();
    }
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
  - {name: 2-finds-none, subject: EVERYDAY, argocd: ['2.12'],
    steps: [install, assert: {never: {object: litter*}}, assert: {never: {object: tenant}}]}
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
    let knows_a_field_of_3_3: Vec<_> = sandbox.histories("out").iter().map(|history| history.contains("deletionOrder")).collect();
    assert_eq!(knows_a_field_of_3_3, [true, false, true], "each had the definitions of its own release");
    assert_eq!((clusters(&sandbox).len(), sandbox.leftovers().len()), (0, 0));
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
fn who_answers_a_lookup_decides_whether_it_is_outside() {
    let suite = "
defaults: {subject: CHART, modes: [disconnected], steps: [install], timeout: 2m}
scenarios:
  - {name: like-a-namespace, namespace: invalid, expect: {findings: [egress, unhealthy], mentions: [looked up updates.example.invalid]}}
  - {name: in-flight, set: [seconds=2, optional=true], expect: {findings: [egress]}}
  - {name: searched, set: [url=https://kubernetes.default.svc.cluster.local/, search=corp.invalid, optional=true]}
";
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", suite.replace("CHART", &fixture("phones-home")));
    sandbox.run("run s.yaml --provider kind -j1 --out out").expect(0, &["3 of 3 as expected"]);
    let histories = sandbox.histories("out").concat();
    assert!(histories.contains(r#""host":"kubernetes.default.svc.cluster.local.corp.invalid""#), "the search domain was tried");
    assert!(histories.contains(r#""resolved":{"name":"kubernetes.default.svc.cluster.local""#));
}

#[test]
#[ignore = "needs Docker"]
fn clean_removes_the_cluster_of_a_killed_run_and_not_of_a_live_one() {
    let sandbox = Sandbox::new();
    let _alone = CLEANING.lock();
    let mut child =
        start_installing(&mut sandbox.command(&format!("check {} --set seconds=100 --provider kind", fixture("slow-start"))));
    sandbox.run("clean").expect(0, &[]);
    let [cluster] = clusters(&sandbox).try_into().expect("the live cluster stays");
    freeze_a_process_in(&sandbox, &format!("{cluster}-control-plane"));
    child.kill().and_then(|()| child.wait()).unwrap();
    abandoned_network(&sandbox, "rebooted");
    sandbox.run("clean").expect(0, &[]);
    assert_eq!((clusters(&sandbox).len(), sandbox.leftovers().len()), (0, 0));
}

#[test]
#[ignore = "needs Docker"]
fn a_leftover_that_cannot_be_removed_stops_neither_a_run_nor_the_rest_of_the_sweep() {
    let sandbox = Sandbox::new();
    warm_up(&sandbox);
    let _alone = CLEANING.lock();
    // Every run sweeps, so the network has an owner until its guest holds it.
    let claim = sandbox.write("../tmp/syncproof-run-held/owner.lock", "").path("../tmp/syncproof-run-held/owner.lock");
    let owner = std::fs::File::open(&claim).unwrap();
    owner.lock().unwrap();
    let held = abandoned_network(&sandbox, "held");
    let guest = docker(&sandbox, &format!("run --detach --network {held} syncproof.test/toolbox:1 sleep infinity"));
    std::fs::remove_file(claim).unwrap();
    abandoned_network(&sandbox, "free");
    let (check, clean) = (sandbox.run(&format!("check {} --provider kind", fixture("required-value"))), sandbox.run("clean"));
    let left = clusters(&sandbox);
    docker(&sandbox, &format!("rm --force {guest}"));
    check.expect(1, &["render-error", "left behind", &held]);
    clean.expect(3, &[&held]);
    assert_eq!(left, [held]);
    sandbox.run("clean").expect(0, &[]);
    assert_eq!(clusters(&sandbox).len(), 0);
}

#[test]
#[ignore = "needs Docker"]
fn a_clusters_network_has_the_mtu_of_the_default_bridge_and_its_containers_mount_nothing_of_ours() {
    let sandbox = Sandbox::new();
    let line = format!("check {} --set seconds=100 --provider kind", fixture("slow-start"));
    let mut run = start_installing(&mut sandbox.command(&line));
    let [cluster] = clusters(&sandbox).try_into().unwrap();
    let mtu = |network: &str| {
        docker(&sandbox, &format!(r#"network inspect {network} -f '{{{{index .Options "com.docker.network.driver.mtu"}}}}'"#))
    };
    let (mtus, mounts) =
        ([mtu(&cluster), mtu("bridge")], format!("inspect -f '{{{{json .Mounts}}}}' {cluster}-control-plane {cluster}-git"));
    let mounts = docker(&sandbox, &mounts);
    finish(sandbox.program("kill").arg(run.id().to_string())).expect(0, &[]);
    run.wait().unwrap();
    assert_eq!(mtus[0], mtus[1]);
    assert!(mounts.contains("/lib/modules") && !mounts.contains(sandbox.temporary().to_str().unwrap()), "{mounts}");
}

/// An engine that answers, and fails at all else.
#[test]
fn when_auto_takes_a_docker_that_cannot_run_kind_the_cause_and_the_way_out_are_named_and_nothing_stays_cached() {
    let sandbox = Sandbox::new();
    let script = r#"case $1 in info) echo '{"OSType": "linux", "NCPU": 2}' ;; version) echo amd64 ;; network | pull) ;;
        *) echo 'half an archive'; echo 'no space left on device' >&2; exit 1 ;; esac"#;
    let write = "mkdir bin cache && printf '#!/bin/sh\\n%s\\n' \"$0\" >bin/docker && chmod +x bin/docker";
    finish(sandbox.program("sh").args(["-c", write, script])).expect(0, &[]);
    let built = sandbox.run("images build --provider local").expect(0, &[]).stdout;
    let programs = std::path::Path::new(built.lines().next().unwrap()).parent().unwrap();
    std::os::unix::fs::symlink(programs, sandbox.path("cache/programs")).unwrap();
    let mut check = sandbox.command(&format!("check {} --provider auto --images published", fixture("one-deployment")));
    check.env("PATH", format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap()));
    finish(check.env("SYNCPROOF_CACHE_DIR", sandbox.path("cache")))
        .expect(3, &["no space left on device", "use --provider local"]);
    assert_eq!(crate::support::files_below(&sandbox.path("cache/images")), [] as [std::path::PathBuf; 0]);
}
