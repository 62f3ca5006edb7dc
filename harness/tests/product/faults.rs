//! When the harness or the machine fails, the verdict is `error`: never a pass, and never the chart's fault.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Child;

use rustix::process::{
    Pid, PidfdFlags, PidfdGetfdFlags, Resource, Rlimit, Signal, kill_process, pidfd_getfd, pidfd_open, prlimit,
};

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
        [("kube-apiserver", ""), ("--persist-resource-health", "argocd-application-controller stopped"), ("tail\0-F", "stopped")]
    {
        let sandbox = Sandbox::new();
        let child = start_installing(&mut sandbox.command(&slow_check()));
        let (victim, _) = sandbox.processes().into_iter().find(|(_, command)| command.contains(mark)).unwrap();
        kill_process(Pid::from_raw(victim).unwrap(), Signal::KILL).unwrap();
        ends_in_error(&sandbox, child, reason);
    }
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
