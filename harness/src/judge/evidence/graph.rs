//! A wait-for graph, and what can be proved from it. It knows nothing of Kubernetes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Join {
    /// Finishes when all of its waits do; with none, it can finish by itself.
    All,
    /// Finishes when one of its waits does; with none, never.
    Any,
}

pub struct Graph<N>(pub BTreeMap<N, (Join, Vec<N>)>);

impl<N: Ord + Clone> Graph<N> {
    fn waits(&self, node: &N) -> &[N] {
        self.0.get(node).map_or(&[], |(_, waits)| waits)
    }

    /// The nodes that cannot finish even if every node without waits does.
    pub fn dead(&self) -> BTreeSet<N> {
        let mut dead: BTreeSet<N> = self.0.keys().cloned().collect();
        loop {
            let can_finish = |node: &&N| match &self.0[*node] {
                (Join::All, waits) => waits.iter().all(|wait| !dead.contains(wait)),
                (Join::Any, waits) => waits.iter().any(|wait| !dead.contains(wait)),
            };
            let freed: Vec<N> = dead.iter().filter(can_finish).cloned().collect();
            if freed.is_empty() {
                return dead;
            }
            dead.retain(|node| !freed.contains(node));
        }
    }

    /// A shortest path of at least one wait from `from` to `to`, through `within` only. It holds both ends.
    pub fn path(&self, from: &N, to: &N, within: &BTreeSet<N>) -> Option<Vec<N>> {
        let (mut seen, mut paths) = (BTreeSet::new(), VecDeque::from([vec![from]]));
        while let Some(path) = paths.pop_front() {
            for next in self.waits(path.last()?).iter().filter(|next| within.contains(next)) {
                let longer: Vec<&N> = path.iter().copied().chain([next]).collect();
                if next == to {
                    return Some(longer.into_iter().cloned().collect());
                }
                if seen.insert(next) {
                    paths.push_back(longer);
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SIZE: usize = 9;

    fn graphs() -> impl Strategy<Value = Vec<(bool, Vec<usize>)>> {
        prop::collection::vec((any::<bool>(), prop::collection::vec(0..SIZE, 0..3)), SIZE)
    }

    fn build(nodes: &[(bool, Vec<usize>)]) -> Graph<usize> {
        Graph(nodes.iter().map(|(any, waits)| (if *any { Join::Any } else { Join::All }, waits.clone())).enumerate().collect())
    }

    /// The definition, worked the other way: a node finishes if some finite proof says so.
    fn finishes(nodes: &[(bool, Vec<usize>)], node: usize, assumed: &[usize]) -> bool {
        let deeper = [assumed, &[node]].concat();
        let proved = |wait: &usize| finishes(nodes, *wait, &deeper);
        !assumed.contains(&node)
            && if nodes[node].0 { nodes[node].1.iter().any(proved) } else { nodes[node].1.iter().all(proved) }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(887), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_node_is_dead_exactly_when_nothing_proves_that_it_finishes(nodes in graphs()) {
            let dead = build(&nodes).dead();
            prop_assert!((0..SIZE).all(|node| dead.contains(&node) != finishes(&nodes, node, &[])));
        }

        #[test]
        fn a_working_producer_never_makes_things_worse(mut nodes in graphs(), helped in 0..SIZE) {
            let before = build(&nodes).dead();
            nodes.push((false, Vec::new()));
            nodes[helped].1.push(SIZE);
            let after = build(&nodes).dead();
            prop_assert!(after.is_subset(&before) && !(nodes[helped].0 && after.contains(&helped)));
        }

        #[test]
        fn every_dead_node_leads_to_a_cycle_or_to_something_that_nobody_makes(nodes in graphs()) {
            let graph = build(&nodes);
            let dead = graph.dead();
            let is_cause = |node: &usize| nodes[*node].1.is_empty() || graph.path(node, node, &dead).is_some();
            for node in &dead {
                prop_assert!(is_cause(node) || dead.iter().any(|cause| is_cause(cause) && graph.path(node, cause, &dead).is_some()));
            }
        }
    }
}
