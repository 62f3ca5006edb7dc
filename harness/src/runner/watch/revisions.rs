//! Proves that no write is outstanding, by counting: etcd numbers the writes of all kinds in one unbroken sequence.

use std::collections::BTreeSet;

pub struct Revisions {
    /// Every write up to this one has been delivered.
    complete: u64,
    /// Delivered writes beyond a hole.
    ahead: BTreeSet<u64>,
}

impl Revisions {
    pub fn after(complete: u64) -> Self {
        Self { complete, ahead: BTreeSet::new() }
    }

    pub fn deliver(&mut self, revision: u64) {
        self.ahead.insert(revision);
        self.close_up_to(self.complete);
    }

    /// For holes that are known to hide nothing, such as the API server's writes of its own state.
    pub fn close_up_to(&mut self, revision: u64) {
        self.complete = self.complete.max(revision);
        while let Some(next) = self.ahead.first().copied().filter(|next| *next <= self.complete + 1) {
            self.ahead.remove(&next);
            self.complete = self.complete.max(next);
        }
    }

    pub fn reach(&self, revision: u64) -> bool {
        self.complete >= revision
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hole_holds_the_count_until_it_is_filled_or_closed() {
        let mut revisions = Revisions::after(10);
        [3, 11, 13, 15].into_iter().for_each(|revision| revisions.deliver(revision));
        assert!(revisions.reach(11) && !revisions.reach(12));
        revisions.deliver(12);
        assert!(revisions.reach(13) && !revisions.reach(14));
        revisions.close_up_to(14);
        assert!(revisions.reach(15) && !revisions.reach(16));
    }
}
