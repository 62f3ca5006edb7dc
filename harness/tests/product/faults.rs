//! When the harness or the machine fails, the verdict is `error`: never a pass, and never the chart's fault.

use std::io::{BufRead, BufReader, Write};
use std::process::Child;

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};

use crate::support::{PROGRAM, Sandbox, eventually, finish, fixture, start_installing};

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
        [("kube-apiserver", ""), ("--persist-resource-health", "argocd-application-controller stopped"), ("tail\0-F", "stopped")]
    {
        let sandbox = Sandbox::new();
        let child = start_installing(&mut sandbox.command(&slow_check()));
        let (victim, _) = sandbox.processes().into_iter().find(|(_, command)| command.contains(mark)).unwrap();
        kill_process(Pid::from_raw(victim).unwrap(), Signal::KILL).unwrap();
        ends_in_error(&sandbox, child, reason);
    }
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
