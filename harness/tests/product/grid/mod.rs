//! The fault grid: each of our own servers is frozen, killed and starved at each phase of a run on local.
//! Every outcome must be the true verdict or `error`.

mod cell;
#[path = "../../mutations/dice.rs"]
mod dice;
mod harm;
mod run;
mod settings;

use std::sync::Mutex;

use run::Outcome;
use settings::Settings;

#[test]
#[ignore = "starts a cluster for each cell; choose cells with GRID_SEED, GRID_CELLS and GRID_ONLY"]
fn a_harmed_server_gives_the_true_verdict_or_an_error() {
    let settings = Settings::from_environment();
    let cells = settings.chosen_cells();
    assert!(!cells.is_empty(), "no cell is chosen");
    let (queue, outcomes) = (Mutex::new(cells.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..settings.jobs.get() {
            scope.spawn(|| {
                while let Some(cell) = next() {
                    let started = std::time::Instant::now();
                    let outcome = run::run(cell);
                    println!("{:<46} {:<9} {:>4} s  {outcome}", cell.name(), cell.subject.fault, started.elapsed().as_secs());
                    outcomes.lock().unwrap().push(outcome);
                }
            });
        }
    });
    let outcomes = outcomes.into_inner().unwrap();
    let count = |test: fn(&Outcome) -> bool| outcomes.iter().filter(|outcome| test(outcome)).count();
    let (true_verdicts, errors) =
        (count(|found| matches!(found, Outcome::True)), count(|found| matches!(found, Outcome::Error(_))));
    println!(
        "seed {}: {} of {} right ({true_verdicts} with the true verdict, {errors} with `error`), {} wrong, {} never hit",
        settings.seed,
        true_verdicts + errors,
        cells.len(),
        count(|found| matches!(found, Outcome::Wrong(_))),
        count(|found| matches!(found, Outcome::NeverHit(_))),
    );
    assert_eq!(true_verdicts + errors, cells.len(), "the reports of the other cells are in {}", run::reports().display());
}
