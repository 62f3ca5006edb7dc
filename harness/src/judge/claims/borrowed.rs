//! A cluster of the user's own is not provably fresh, and one leftover binding hides the main fault.

use super::{Answer, Rule, StepEnd};
use crate::history::EvidenceKind;
use crate::judge::claim::ClaimName;

pub struct Borrowed;

impl Rule for Borrowed {
    fn claim(&self) -> ClaimName {
        ClaimName::Converged
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Objects]
    }

    fn is_of_the_whole_run(&self) -> bool {
        true
    }

    fn judge(&self, end: &StepEnd) -> Answer {
        match end.world.header.is_borrowed {
            true => Answer::assumed("users' clusters have whatever this one held before the run, such as rights and definitions"),
            false => Answer::default(),
        }
    }
}
