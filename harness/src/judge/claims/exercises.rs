//! `assertion-failed`: the user's command, or one of the chart's test hooks, did not succeed.

use super::{Answer, Rule, StepEnd};
use crate::history::{Ending, EvidenceKind};
use crate::judge::claim::ClaimName;
use crate::judge::evidence::{assertions::has_simulated_pods, words::named};
use crate::judge::fault::{Diagnosis, Fault};
use crate::model::{Code, Step};

pub struct Exercises;

impl Rule for Exercises {
    fn claim(&self) -> ClaimName {
        ClaimName::Asserted
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn is_of_the_whole_run(&self) -> bool {
        true
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        let (world, mut answer) = (end.world, Answer::default());
        let (command, shown) = match world.current_step() {
            Some(Step::Run(_)) if world.step.exercises.is_empty() => {
                return Answer::doubt("the history has no result of `run`".into());
            }
            Some(Step::Run(script)) => (script.command().lines().next().unwrap_or_default(), "the commands exited with 0"),
            Some(Step::HelmTest) if !world.step.exercises.is_empty() => ("", "the test hooks succeeded"),
            Some(Step::HelmTest) if world.manifests().any(|(_, manifest)| crate::model::is_helm_test(manifest)) => {
                return Answer::doubt("the history has no result of the test hooks".into());
            }
            Some(Step::HelmTest) => return Answer { notes: vec!["the subject has no Helm test hook".into()], ..answer },
            _ => return answer,
        };
        for exercise in &world.step.exercises {
            let what =
                exercise.object.as_ref().map_or(format!("`{command}`"), |hook| format!("the test hook {}", named(world, hook)));
            let output: String = exercise.output.lines().map(|line| format!("\n  {line}")).collect();
            let diagnosis = Diagnosis::Exercise { is_simulated: has_simulated_pods(world) };
            let fault =
                |how: &str| Fault::new(Code::AssertionFailed, format!("{what} {how}{output}"), &exercise.object, diagnosis);
            match &exercise.ending {
                Ending::Succeeded => {}
                Ending::Failed(how) => answer.faults.push(fault(how)),
                Ending::Late => answer.faults.push(fault(&format!("did not end within {}", world.bound_in_words())).late(true)),
                Ending::Undecided(why) => answer.doubts.push(format!("{what} {why}{output}")),
            }
        }
        answer.showing(shown)
    }
}
