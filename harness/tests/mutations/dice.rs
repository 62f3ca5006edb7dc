//! Seeded choices. They are hashes, so a seed means the same on every machine and with every version of a library.

use ring::digest::{SHA256, digest};

/// Each purpose has its own roll, so a new kind or a filter does not move the site of another mutant.
pub fn roll(seed: u64, purpose: &[&str]) -> usize {
    let hash = digest(&SHA256, format!("{seed}/{}", purpose.join("/")).as_bytes());
    u32::from_be_bytes(*hash.as_ref().first_chunk().unwrap()) as usize
}
