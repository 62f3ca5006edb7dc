//! Breaks sound charts in one way at a time, and holds that none of the mutants passes. See docs/mutations.md.
// Helpers outside `#[test]` functions are test code too.
#![allow(clippy::unwrap_used)]

mod chart;
mod dice;
mod draft;
mod kinds;
mod manifest;
mod plan;
mod pods;
mod program;
mod score;
mod settings;
mod subjects;

use std::collections::BTreeMap;
use std::path::Path;

use futures::{StreamExt, stream};

use plan::Mutant;
use program::{Outcome, Program, Verdict};
use score::Score;
use settings::Settings;

#[tokio::test]
#[ignore = "starts a cluster for each mutant; the nightly run has it"]
async fn no_mutant_passes() {
    let settings = Settings::from_environment();
    let program = Program { path: settings.program.clone(), time_bound: settings.timeout.clone() };
    let subjects = subjects::render(&settings, &program.helm().await);
    let mutants = plan::plan(&settings.chosen_kinds(), &subjects, settings.seed, settings.width);
    assert!(!mutants.is_empty(), "no chosen kind applies to a chosen subject");

    std::fs::create_dir_all(&settings.out).unwrap();
    let out = tempfile::Builder::new().prefix("mutations-").tempdir_in(&settings.out).unwrap().keep();
    let controls: BTreeMap<_, _> = mutants.iter().map(Mutant::control).map(|control| (control.name(), control)).collect();
    let controls: Vec<_> = controls.into_values().collect();
    println!("seed {}: {} mutants and {} controls, in {}", settings.seed, mutants.len(), controls.len(), out.display());

    let mut score = Score::default();
    let mut unsound = Vec::new();
    for (control, outcome) in check_all(&program, &controls, &out, settings.jobs).await {
        if outcome.verdict != Verdict::Pass {
            score.problems.push(format!("{}, whose mutants were not run: {outcome}", control.name()));
            unsound.push(control.name());
        }
    }
    let mutants: Vec<_> = mutants.into_iter().filter(|mutant| !unsound.contains(&mutant.control().name())).collect();
    for (mutant, outcome) in check_all(&program, &mutants, &out, settings.jobs).await {
        score.add(mutant, outcome);
    }

    println!("\n{score}");
    std::fs::write(out.join("score.txt"), format!("seed {}\n{score}\n", settings.seed)).unwrap();
    assert!(score.is_perfect(), "the charts and their output are in {}", out.display());
}

async fn check_all<'a>(program: &Program, mutants: &'a [Mutant<'a>], out: &Path, jobs: usize) -> Vec<(&'a Mutant<'a>, Outcome)> {
    let check = async |mutant: &'a Mutant<'a>| {
        let outcome = program.check(mutant, &out.join(mutant.name())).await;
        println!("{} [{}]: {outcome}", mutant.name(), mutant.site);
        (mutant, outcome)
    };
    stream::iter(mutants).map(check).buffer_unordered(jobs).collect().await
}
