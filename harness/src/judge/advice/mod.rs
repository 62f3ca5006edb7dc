//! Ways out of a finding, in words and as changes that `--verify-advice` can try.

pub mod order;
pub mod rights;
