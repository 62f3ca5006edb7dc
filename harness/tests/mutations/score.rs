//! The table by kind, and the score.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::plan::Mutant;
use crate::program::{Outcome, Verdict};

#[derive(Default)]
pub struct Score {
    by_kind: BTreeMap<&'static str, Vec<Outcome>>,
    survivors: Vec<String>,
    pub problems: Vec<String>,
}

impl Score {
    pub fn add(&mut self, mutant: &Mutant, outcome: Outcome) {
        match outcome.verdict {
            Verdict::Pass => self.survivors.push(format!("{} [{}]", mutant.name(), mutant.site)),
            Verdict::Problem => self.problems.push(format!("{} {}", mutant.name(), outcome.detail)),
            Verdict::Fail | Verdict::Inconclusive => {}
        }
        self.by_kind.entry(mutant.kind).or_default().push(outcome);
    }

    pub fn is_perfect(&self) -> bool {
        self.survivors.is_empty() && self.problems.is_empty()
    }
}

fn counts<'a>(outcomes: impl Iterator<Item = &'a Outcome> + Clone) -> [usize; 4] {
    [Verdict::Fail, Verdict::Inconclusive, Verdict::Pass, Verdict::Problem]
        .map(|verdict| outcomes.clone().filter(|outcome| outcome.verdict == verdict).count())
}

impl fmt::Display for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "{:36} fail inconclusive survived problem  codes", "kind")?;
        for (kind, outcomes) in &self.by_kind {
            let [failed, inconclusive, survived, problems] = counts(outcomes.iter());
            let failures = outcomes.iter().filter(|outcome| outcome.verdict == Verdict::Fail);
            let codes = Vec::from_iter(failures.map(|outcome| outcome.detail.as_str()).collect::<BTreeSet<_>>()).join("; ");
            writeln!(formatter, "{kind:36} {failed:4} {inconclusive:12} {survived:8} {problems:7}  {codes}")?;
        }
        self.survivors.iter().try_for_each(|survivor| writeln!(formatter, "survived: {survivor}"))?;
        self.problems.iter().try_for_each(|problem| writeln!(formatter, "problem: {problem}"))?;
        let all @ [failed, inconclusive, survived, _] = counts(self.by_kind.values().flatten());
        let (killed, total, problems) = (failed + inconclusive, all.iter().sum::<usize>(), self.problems.len());
        write!(
            formatter,
            "killed {killed} of {total} ({failed} fail, {inconclusive} inconclusive), {survived} survived, {problems} problems"
        )
    }
}

#[test]
fn only_kills_make_a_perfect_score() {
    let subject = crate::subjects::shop();
    let mutant = Mutant::new(crate::kinds::all().next().unwrap(), &subject, 1).unwrap();
    let score = |verdicts: &[Verdict]| {
        let mut score = Score::default();
        verdicts.iter().for_each(|&verdict| score.add(&mutant, Outcome { verdict, detail: String::new() }));
        score
    };
    assert!(score(&[Verdict::Fail, Verdict::Inconclusive]).is_perfect());
    assert!(!score(&[Verdict::Pass]).is_perfect() && !score(&[Verdict::Problem]).is_perfect());
    let mixed = score(&[Verdict::Fail, Verdict::Inconclusive, Verdict::Pass, Verdict::Problem]).to_string();
    assert!(mixed.ends_with("killed 2 of 4 (1 fail, 1 inconclusive), 1 survived, 1 problems"), "{mixed}");
}
