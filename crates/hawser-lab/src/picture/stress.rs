//! Places the nodes of a connected graph so that distances on the page match distances along its
//! edges: stress minimised by stochastic gradient descent (Zheng, Pawar and Goodman, 2018).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::geometry::{Point, align, centre, lay_flat};
use crate::seeded::Seeded;

/// The least distance between two nodes' centres.
pub(super) const CLEARANCE: f64 = 112.0;
/// What a new arrangement's stress must be, as a share of the old one's, to be worth the move.
const WORTH_MOVING: f64 = 0.8;

struct Pair {
    ends: [usize; 2],
    distance: f64,
}

/// `neighbours` lists each node's. Where there are `earlier` places, the result keeps near them.
pub(super) fn place(neighbours: &[Vec<usize>], earlier: &[Option<Point>]) -> Vec<Point> {
    let (count, mut random) = (neighbours.len(), Seeded(0));
    let mut pairs = pairs(neighbours);
    for index in 1..pairs.len() {
        pairs.swap(index, random.index(index + 1));
    }
    let mut scatter = || Point { x: random.below(100) as f64, y: random.below(100) as f64 };
    let longest = pairs.iter().map(|pair| pair.distance).fold(1.0, f64::max);
    let attempts = (0..(200 / count.max(1)).clamp(1, 8))
        .map(|_| descend((0..count).map(|_| scatter()).collect(), &pairs, longest, 30));
    let (mut fresh, fresh_stress) =
        attempts.min_by(|one, other| one.1.total_cmp(&other.1)).unwrap_or_default();
    if earlier.iter().flatten().count() < 3 {
        lay_flat(&mut fresh);
        return spread(sidestep(fresh, neighbours));
    }
    let start = |(own, neighbours): (&Option<Point>, &Vec<usize>)| {
        let near: Vec<_> = neighbours.iter().filter_map(|other| earlier[*other]).collect();
        own.unwrap_or_else(|| centre(&near) + scatter())
    };
    let start: Vec<_> = earlier.iter().zip(neighbours).map(start).collect();
    let (eased, eased_stress) = descend(start.clone(), &pairs, CLEARANCE, 20);
    let mut best = if fresh_stress < eased_stress * WORTH_MOVING { fresh } else { eased };
    align(&mut best, &start);
    spread(sidestep(best, neighbours))
}

/// How far apart each two nodes should be. Busy nodes get longer edges, and so room for them.
fn pairs(neighbours: &[Vec<usize>]) -> Vec<Pair> {
    let degree = |node: usize| neighbours[node].len() as f64;
    let length = |one, other| (190.0 + 34.0 * (degree(one) + degree(other)).sqrt()) as u32;
    // Distances level off towards this, which curls a long chain up instead of running off the page.
    let horizon = 900.0 * (neighbours.len() as f64).sqrt();
    let mut pairs = Vec::new();
    for from in 0..neighbours.len() {
        let mut is_reached = vec![false; neighbours.len()];
        let mut frontier = BinaryHeap::from([Reverse((0, from))]);
        while let Some(Reverse((way, node))) = frontier.pop() {
            if std::mem::replace(&mut is_reached[node], true) {
                continue;
            }
            if node > from {
                let distance = horizon * (1.0 - (-f64::from(way) / horizon).exp());
                pairs.push(Pair { ends: [from, node], distance });
            }
            let onward = neighbours[node].iter().filter(|next| !is_reached[**next]);
            frontier.extend(onward.map(|next| Reverse((way + length(node, *next), *next))));
        }
    }
    pairs
}

/// Gives the places and their stress. At first, pairs up to `reach` apart are corrected in full.
fn descend(mut places: Vec<Point>, pairs: &[Pair], reach: f64, rounds: u32) -> (Vec<Point>, f64) {
    const LAST_REACH: f64 = 25.0;
    for round in 0..rounds {
        let reach = reach * (LAST_REACH / reach).powf(f64::from(round) / f64::from(rounds - 1));
        for Pair { ends, distance } in pairs {
            let share = (reach * reach / (distance * distance)).min(1.0);
            pull(&mut places, *ends, *distance, share);
        }
    }
    let strain = |Pair { ends: [one, other], distance }: &Pair| {
        ((places[*one] - places[*other]).length() / distance - 1.0).powi(2)
    };
    let stress = pairs.iter().map(strain).sum();
    (places, stress)
}

/// Moves two nodes `share` of the way to being `distance` apart.
fn pull(places: &mut [Point], [one, other]: [usize; 2], distance: f64, share: f64) {
    let gap = places[one] - places[other];
    let step = gap * (share * (1.0 - distance / gap.length()) / 2.0);
    (places[one], places[other]) = (places[one] - step, places[other] + step);
}

/// Moves nodes off the edges that merely pass them, which would look like their own. In a large
/// graph every spot is on some edge.
fn sidestep(mut places: Vec<Point>, neighbours: &[Vec<usize>]) -> Vec<Point> {
    const BERTH: f64 = 70.0;
    for _ in 0..if places.len() <= 60 { 40 } else { 0 } {
        for (from, to) in
            neighbours.iter().enumerate().flat_map(|(a, all)| all.iter().map(move |b| (a, *b)))
        {
            for node in (0..places.len()).filter(|node| from < to && *node != from && *node != to) {
                let (edge, way) = (places[to] - places[from], places[node] - places[from]);
                let along = edge.dot(way) / edge.dot(edge);
                let aside = edge.normal().dot(way);
                if along > 0.0 && along < 1.0 && aside.abs() < BERTH {
                    let step = edge.normal() * ((BERTH - aside.abs()) * aside.signum() * 0.2);
                    places[node] = places[node] + step;
                    places[from] = places[from] - step * (1.0 - along);
                    places[to] = places[to] - step * along;
                }
            }
        }
        places = spread(places);
    }
    places
}

/// Pushes apart the nodes that would overlap.
fn spread(mut places: Vec<Point>) -> Vec<Point> {
    for _ in 0..100 {
        let mut order = Vec::from_iter(0..places.len());
        order.sort_by(|one, other| places[*one].x.total_cmp(&places[*other].x));
        let mut is_clear = true;
        for (rank, &one) in order.iter().enumerate() {
            for &other in &order[rank + 1..] {
                let gap = places[other] - places[one];
                if gap.x > CLEARANCE {
                    break;
                } else if gap.length() < CLEARANCE {
                    // Two on one spot have no direction to part in.
                    places[one] = places[one] + Point::polar(0.01, one as f64);
                    pull(&mut places, [one, other], CLEARANCE * 1.1, 1.0);
                    is_clear = false;
                }
            }
        }
        if is_clear {
            break;
        }
    }
    places
}
