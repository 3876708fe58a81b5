//! The narrowest place between two nodes: a minimum cut, found by the Edmonds-Karp method.

use std::collections::{HashMap, VecDeque};

use crate::node::Slot;

/// The nodes on the payer's side of the narrowest place, if less than `wanted` can flow in all.
pub(super) fn near_side(
    capacities: impl Iterator<Item = ((Slot, Slot), u64)>,
    (source, sink): (Slot, Slot),
    mut wanted: u64,
) -> Option<Vec<Slot>> {
    let mut room: HashMap<Slot, HashMap<Slot, u64>> = HashMap::new();
    for ((from, to), capacity) in capacities {
        *room.entry(from).or_default().entry(to).or_default() += capacity;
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
            *room.entry(to).or_default().entry(from).or_default() += flow;
        }
        wanted -= flow;
    }
    None
}
