//! The narrowest place between two nodes: a minimum cut, found by the Edmonds-Karp method.

use std::collections::{HashMap, HashSet, VecDeque};

/// Nodes, by their numbers.
pub(super) type Nodes = HashSet<usize>;

/// The nodes on the source's side of the narrowest place, if less than `wanted` can flow in all.
/// Each capacity is given after the two ends of its edge.
pub(super) fn source_side(
    capacities: impl Iterator<Item = (usize, usize, u64)>,
    source: usize,
    sink: usize,
    mut wanted: u64,
) -> Option<Nodes> {
    let mut room: HashMap<usize, HashMap<usize, u64>> = HashMap::new();
    for (from, to, capacity) in capacities {
        let total = room.entry(from).or_default().entry(to).or_default();
        *total = total.saturating_add(capacity);
    }
    while wanted > 0 {
        let mut reached_from = HashMap::from([(source, source)]);
        let mut queue = VecDeque::from([source]);
        while let Some(from) = queue.pop_front() {
            for (&to, _) in room.get(&from).into_iter().flatten().filter(|(_, room)| **room > 0) {
                reached_from.entry(to).or_insert_with(|| {
                    queue.push_back(to);
                    from
                });
            }
        }
        if !reached_from.contains_key(&sink) {
            return Some(reached_from.into_keys().collect());
        }
        let back =
            std::iter::successors(Some(sink), |to| (*to != source).then(|| reached_from[to]));
        let path: Vec<_> = back.clone().skip(1).zip(back).collect();
        let flow = path.iter().map(|(from, to)| room[from][to]).fold(wanted, u64::min);
        for (from, to) in path {
            *room.entry(from).or_default().entry(to).or_default() -= flow;
            let reverse = room.entry(to).or_default().entry(from).or_default();
            *reverse = reverse.saturating_add(flow);
        }
        wanted -= flow;
    }
    None
}
