//! `syncproof check` and `run`: scenarios side by side, then the summary and the reports.

use std::sync::{Mutex, atomic::Ordering};

use super::{Choice, Execution, Review, Settings};
use crate::data;
use crate::error::Result;
use crate::model::Verdict;
use crate::report::{Report, terminal};
use crate::scenario::Scenario;
use crate::suite::{Expansion, rerun_command};

/// `is_check` shows each result in full, since there is no suite that expects anything.
pub fn run(plan: Expansion, choice: &Choice, settings: &Settings, review: &Review, is_check: bool) -> Result<u8> {
    super::remark(&plan.remarks);
    let (scenarios, mut report) = settings.prepare(choice, with_reruns(plan.scenarios))?;
    if scenarios.is_empty() {
        settings.out.iter().try_for_each(|out| report.write(out))?;
        // An earlier push's verdict must not stand.
        review.comments().then(|| review.publish(&report)).transpose()?;
        return super::print("nothing to test\n").map(|()| report.exit_code());
    }
    let execution = Execution::start(settings, &scenarios)?;
    report.scenarios.retain(|earlier| scenarios.iter().all(|scenario| scenario.name != earlier.name));
    report.not_run = scenarios.iter().map(|scenario| scenario.name.clone()).collect();
    // Written now, so that a run that is killed cannot leave an earlier run's pass in its place.
    settings.out.iter().try_for_each(|out| report.write(out))?;
    let shared = Mutex::new((scenarios.iter(), report));
    let lock = || shared.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let next = || {
        let (queue, report) = &mut *lock();
        queue.next().filter(|_| {
            !(execution.runner.interrupted.is_cancelled() || settings.fail_fast && report.unexpected().next().is_some())
        })
    };
    let work = || {
        while let Some(scenario) = next() {
            let outcome = review.run(&execution, scenario, is_check);
            let is_detailed = is_check || settings.keep || !outcome.left_out.is_empty();
            let details = if outcome.as_expected && is_detailed { terminal::details(&outcome) } else { String::new() };
            execution.live.print(&(terminal::headline(&outcome) + &details));
            lock().1.add(outcome);
        }
    };
    std::thread::scope(|threads| (0..execution.runner.jobs.min(scenarios.len())).for_each(|_| drop(threads.spawn(work))));
    let report = &mut lock().1;
    let coverage = if is_check && report.scenarios.iter().any(|outcome| outcome.verdict == Verdict::Pass) {
        modes_not_run(report)
    } else {
        String::new()
    };
    execution.live.print(&(coverage + &terminal::summary(report)));
    let fixed = settings.fixing.apply(&execution, &scenarios, report).map(|remarks| execution.live.print(&remarks));
    let written = settings.out.iter().try_for_each(|out| report.write(out));
    let cleaned = fixed.and(execution.clean_up());
    written?;
    settings.start_baseline(report, execution.runner.interrupted.is_cancelled()).and(review.publish(report)).and(cleaned)?;
    Ok(if execution.runner.met_bad_input.load(Ordering::Relaxed) && report.exit_code() != 1 { 2 } else { report.exit_code() })
}

/// Gives each the command line of this run, narrowed to it.
pub fn with_reruns(mut scenarios: Vec<Scenario>) -> Vec<Scenario> {
    let arguments = || std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    scenarios.iter_mut().for_each(|scenario| scenario.rerun = rerun_command(arguments(), &scenario.name));
    scenarios
}

fn modes_not_run(report: &Report) -> String {
    let mut modes = data::names("modes");
    modes.retain(|mode| !report.scenarios.iter().any(|outcome| outcome.mode.split('+').any(|part| part == mode)));
    if modes.is_empty() { String::new() } else { format!("modes not run: {}\n", modes.join(", ")) }
}
