//! JUnit XML, with one test case per scenario.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Report, codes, inert, is_decided, terminal};
use crate::error::{Attempt, Result};

pub fn render(report: &Report) -> Result<String> {
    let mut suite = TestSuite::new("syncproof");
    for outcome in &report.scenarios {
        let details = inert(&terminal::plain(&terminal::details(outcome)));
        let mut status = match outcome.as_expected {
            true => TestCaseStatus::success(),
            false => {
                TestCaseStatus::non_success(if is_decided(outcome) { NonSuccessKind::Failure } else { NonSuccessKind::Error })
            }
        };
        let first = outcome
            .findings
            .iter()
            .map(|finding| finding.headline())
            .chain(outcome.reasons.iter().chain(&outcome.surprises).map(String::as_str))
            .next();
        status.set_type(if outcome.findings.is_empty() { outcome.verdict.to_string() } else { codes(outcome) });
        status
            .set_message(inert(first.unwrap_or_default()))
            .set_description(format!("{details}rerun: {}", inert(&outcome.rerun)));
        let mut case = TestCase::new(inert(&outcome.name), status);
        case.set_classname(format!("syncproof.{}", outcome.provider)).set_system_out(details);
        case.set_time(std::time::Duration::try_from_secs_f64(outcome.seconds.total).unwrap_or_default());
        suite.add_test_case(case);
    }
    suite.add_test_cases(report.not_run.iter().map(|name| {
        let mut status = TestCaseStatus::skipped();
        status.set_message("the run ended before this scenario");
        TestCase::new(inert(name), status)
    }));
    let mut document = quick_junit::Report::new("syncproof");
    document.add_test_suite(suite);
    document.to_string().attempt("write JUnit XML")
}
