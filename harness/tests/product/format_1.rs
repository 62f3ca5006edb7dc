//! What the first release wrote opens unchanged. `harness/tests/format-1` holds its files.

use serde_json::Value;

use crate::support::{Sandbox, files_below, repository};

fn stored(name: &str) -> String {
    repository().join("harness/tests/format-1").join(name).display().to_string()
}

/// Its `--out` folder, with the histories unpacked.
pub fn old_results() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in files_below(stored("out").as_ref()) {
        let (name, bytes) = (file.strip_prefix(stored("")).unwrap().to_str().unwrap(), std::fs::read(&file).unwrap());
        match name.strip_suffix(".gz") {
            Some(plain) => sandbox.write(plain, std::io::read_to_string(flate2::read::GzDecoder::new(&bytes[..])).unwrap()),
            None => sandbox.write(name, bytes),
        };
    }
    sandbox
}

fn results(report: &Value) -> Vec<[Value; 5]> {
    let result =
        |scenario: &Value| ["name", "verdict", "asExpected", "converged", "findings"].map(|field| scenario[field].clone());
    report["scenarios"].as_array().unwrap().iter().map(result).collect()
}

#[test]
fn its_histories_keep_their_verdicts_and_findings() {
    let sandbox = old_results();
    sandbox.run("report out --out again").expect(1, &["6 of 7 as expected"]);
    let again = sandbox.report("again");
    assert_eq!(results(&again), results(&sandbox.report("out")));
    let applied =
        |scenario: &Value| scenario["claims"].as_array().unwrap().iter().find(|claim| claim["name"] == "applied").cloned();
    assert!(
        again["scenarios"].as_array().unwrap().iter().all(|scenario| applied(scenario).unwrap()["state"] == "not-applicable")
    );
}

#[test]
fn its_report_opens_whole_without_the_histories() {
    let sandbox = Sandbox::new();
    sandbox
        .write("out/report.json", std::fs::read(stored("out/report.json")).unwrap())
        .run("report out --out again")
        .expect(1, &[]);
    let mut again = sandbox.report("again");
    for scenario in again["scenarios"].as_array_mut().unwrap() {
        for added in ["claims", "standIns"] {
            assert_eq!(scenario.as_object_mut().unwrap().shift_remove(added), Some(Value::Array(Vec::new())));
        }
    }
    assert_eq!(again, sandbox.report("out"));
}

#[test]
fn its_suite_lists_the_same_scenarios_and_its_baseline_still_accepts() {
    let sandbox = old_results();
    let listed = sandbox.run(&format!("list {}", stored("suite.yaml"))).expect(0, &[]).stdout;
    let mut listed: Vec<_> = listed.lines().collect();
    listed.sort();
    assert_eq!(listed, results(&sandbox.report("out")).iter().map(|[name, ..]| name.as_str().unwrap()).collect::<Vec<_>>());
    let line = format!("run {} --filter no-domain --out out", stored("suite.yaml"));
    sandbox.run(&line).expect(1, &[]);
    sandbox.run(&format!("{line} --baseline {}", stored("baseline.yaml"))).expect(0, &["1 of 1 as expected"]);
}
