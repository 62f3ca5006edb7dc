//! The judge and the reports on histories that real clusters gave. `docs/development.md` says how to add one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::ValueEnum;
use proptest::prelude::*;

use super::{Format, Report, terminal};
use crate::judge::{ClaimName, ClaimState, Judge, Outcome};
use crate::model::{Code, Verdict};
use crate::{files, history};

type Lines = Vec<Vec<u8>>;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/tests/histories")
}

static HISTORIES: LazyLock<BTreeMap<String, (Lines, Outcome)>> = LazyLock::new(|| {
    let read = |path: PathBuf| {
        let name = files::name(&path).strip_suffix(".jsonl.gz")?.to_owned();
        let text = BufReader::new(flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()));
        let lines: Lines = text.split(b'\n').map(Result::unwrap).collect();
        Some((name, (lines.clone(), judge(lines))))
    };
    files::list(&folder()).unwrap().into_iter().filter_map(read).collect()
});

fn judge(lines: Lines) -> Outcome {
    let (header, records) = history::parse(lines.into_iter()).unwrap();
    let mut judge = Judge::new(header);
    records.for_each(|record| judge.observe(&record));
    judge.outcome()
}

fn outcomes() -> impl Iterator<Item = &'static Outcome> {
    HISTORIES.values().map(|(_, outcome)| outcome)
}

fn snapshot(name: &str, text: String) {
    insta::with_settings!({snapshot_path => folder().join("reports"), prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn each_history_gives_its_report() {
    for (name, (_, outcome)) in HISTORIES.iter() {
        assert!(outcome.as_expected, "{name}: {:?}", outcome.surprises);
        snapshot(name, terminal::plain(&(terminal::headline(outcome) + &terminal::details(outcome))));
    }
}

#[test]
fn each_form_of_the_report_stays_as_it_is() {
    let (_, outcome) = &HISTORIES["namespace-as-hook"];
    let report = Report { scenarios: vec![Outcome { as_expected: false, ..outcome.clone() }], ..Report::default() };
    for (name, format) in
        [("json", Format::Json), ("junit", Format::Junit), ("markdown", Format::Markdown), ("html", Format::Html)]
    {
        snapshot(&format!("form-{name}"), report.render(format).unwrap());
    }
}

#[test]
fn every_code_is_raised_and_every_claim_both_holds_and_breaks() {
    let codes: BTreeSet<_> = outcomes().flat_map(|outcome| &outcome.findings).map(|finding| finding.code).collect();
    assert_eq!(codes, Code::value_variants().iter().copied().collect());
    let states: BTreeSet<_> = outcomes().flat_map(|outcome| &outcome.claims).map(|claim| (claim.name, claim.state)).collect();
    for name in ClaimName::ALL {
        // An input that is known to be wrong is refused, so that claim is never violated.
        let broken = if name == ClaimName::InputsUsed { ClaimState::Unknown } else { ClaimState::Violated };
        assert!(states.contains(&(name, ClaimState::Held)) && states.contains(&(name, broken)), "{name}");
    }
}

fn kind_of(line: &[u8]) -> String {
    let record: serde_json::Map<String, serde_json::Value> = serde_json::from_slice(line).unwrap();
    record.keys().find(|key| !["seq", "at"].contains(&key.as_str())).unwrap().clone()
}

#[test]
fn a_pass_does_not_survive_the_loss_of_a_whole_kind_of_record_even_if_the_rest_is_renumbered() {
    let (lines, whole) = &HISTORIES["all-applied"];
    let without = |lost: &str| {
        let renumbered = |(seq, line): (usize, &Vec<u8>)| {
            let mut record: serde_json::Value = serde_json::from_slice(line).unwrap();
            record["seq"] = seq.into();
            record.to_string().into_bytes()
        };
        judge(lines.iter().filter(|line| kind_of(line) != lost).enumerate().map(renumbered).collect()).verdict
    };
    assert_eq!([whole.verdict, without("nothing")], [Verdict::Pass; 2]);
    for lost in ["object", "render", "request", "refreshed", "target", "stepStarted", "stepEnded", "end"] {
        assert_ne!(without(lost), Verdict::Pass, "{lost}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: prop::test_runner::RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn cutting_records_from_a_failing_history_never_makes_it_pass(
        which: prop::sample::Index,
        cuts in prop::collection::vec((any::<prop::sample::Index>(), 1..40usize), 1..4),
        whole_kind: bool,
    ) {
        let failing: Vec<_> = HISTORIES.values().filter(|(_, outcome)| outcome.verdict == Verdict::Fail).collect();
        let mut lines = which.get(&failing).0.clone();
        let header = lines.remove(0);
        for (start, length) in cuts {
            let start = start.index(lines.len().max(1)).min(lines.len());
            match lines.get(start).map(|line| kind_of(line)).filter(|_| whole_kind) {
                Some(kind) => lines.retain(|line| kind_of(line) != kind),
                None => drop(lines.drain(start..(start + length).min(lines.len()))),
            }
        }
        lines.insert(0, header);
        prop_assert_ne!(judge(lines).verdict, Verdict::Pass);
    }
}
