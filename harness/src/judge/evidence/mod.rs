//! What records add up to.

pub mod lookups;
