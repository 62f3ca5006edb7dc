//! The one place where the words of Argo CD, the API server and the kubelet are classified.

mod comparisons;
mod passing;
mod pods;
mod tasks;

use regex::Regex;

pub use comparisons::*;
pub use passing::*;
pub use pods::*;
pub use tasks::*;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

fn has_any(message: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| message.contains(mark))
}
