//! `--watch`.

use std::io::{BufRead, BufReader};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::support::{Sandbox, eventually};

/// What is printed, up to the line with `phrase`.
#[track_caller]
fn until(lines: &Receiver<String>, phrase: &str) -> String {
    let mut text = String::new();
    while !text.contains(phrase) {
        text += &lines.recv_timeout(Duration::from_secs(180)).unwrap_or_else(|_| panic!("no `{phrase}` in:\n{text}"));
        text.push('\n');
    }
    text
}

#[test]
fn each_save_is_judged_on_a_fresh_cluster_and_an_outdated_one_is_not() {
    let sandbox = Sandbox::new();
    let save = |name: &str, key: &str| {
        sandbox.chart("chart", &format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name} }}, data: {{{key}: a}}}}"))
    };
    save("first", "no such key");
    let (reader, writer) = std::io::pipe().unwrap();
    let steps = r#"--steps install --step '{run: "! kubectl get configmap earlier && kubectl create configmap earlier"}'"#;
    let mut command = sandbox.command(&format!("check chart {steps} --watch --out out"));
    let mut child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    let (sender, lines) = channel();
    std::thread::spawn(move || BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        assert!(until(&lines, "ready for the next save").contains("sync-failed"));
        save("second", "key");
        assert!(until(&lines, "1 of 1 as expected").contains("gone: sync-failed"));
        save("{{ nonsense }}", "key");
        assert!(until(&lines, "0 of 1 as expected").contains("new: render-error"));
        until(&lines, "ready for the next save");
        save("outdated", "no such key");
        until(&lines, "saved chart/");
        save("last", "key");
        let text = until(&lines, " as expected");
        assert!(
            text.contains("cancelled, for a newer save") && text.contains("1 of 1") && !text.contains("sync-failed"),
            "{text}"
        );
        assert!(sandbox.histories("out")[0].contains(r#""name":"last""#));
    }));
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
    let code = child.wait().unwrap().code();
    ended.unwrap();
    assert_eq!(code, Some(0));
    eventually("the end of the waiting cluster", || sandbox.processes().is_empty() && sandbox.leftovers().is_empty());
}
