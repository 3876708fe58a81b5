//! Fits the nodes that have no chosen place around those that have one.

use std::collections::{HashMap, VecDeque};

use super::geometry::{Point, centre};
use super::stress::CLEARANCE;

/// A node follows its peers once they are this many times as far as they would be drawn.
const SLACK: f64 = 2.0;
/// The least distance to another node. The automatic places keep it too.
const LEAST_GAP: f64 = CLEARANCE * 0.9;

/// Every node's place. One that has none `chosen` keeps its `automatic` place, unless that is taken
/// or far from its peers.
pub(super) fn fit_around(
    chosen: Vec<Option<Point>>,
    automatic: &[Point],
    neighbours: &[Vec<usize>],
) -> Vec<Point> {
    let mut places = chosen;
    let mut waiting: VecDeque<_> = (0..places.len()).filter(|it| places[*it].is_some()).collect();
    if waiting.is_empty() {
        return automatic.to_vec();
    }
    let mut taken = Taken::default();
    places.iter().flatten().for_each(|place| taken.add(*place));
    // Outwards from the chosen places, so that each node has a peer to go by.
    while let Some(settled) = waiting.pop_front() {
        for &node in &neighbours[settled] {
            if places[node].is_none() {
                let peers = neighbours[node].iter();
                let peers = peers.filter_map(|peer| Some((places[*peer]?, automatic[*peer])));
                places[node] = Some(taken.take_near(beside(automatic[node], peers.collect())));
                waiting.push_back(node);
            }
        }
    }
    let rest = places.into_iter().zip(automatic);
    rest.map(|(place, automatic)| place.unwrap_or_else(|| taken.take_near(*automatic))).collect()
}

/// Where a node belongs, given its automatic place, and each peer's true and automatic one.
fn beside(own: Point, peers: Vec<(Point, Point)>) -> Point {
    let is_near = |(place, automatic): &(Point, Point)| {
        (own - *place).length() <= (own - *automatic).length() * SLACK
    };
    if peers.iter().any(is_near) {
        return own;
    }
    let shifts: Vec<_> = peers.into_iter().map(|(place, automatic)| place - automatic).collect();
    own + centre(&shifts)
}

/// The places that nodes have so far, by square, so that a search looks at few of them.
#[derive(Default)]
struct Taken(HashMap<[i64; 2], Vec<Point>>);

impl Taken {
    fn square(place: Point) -> [i64; 2] {
        [place.x, place.y].map(|value| (value / LEAST_GAP).floor() as i64)
    }

    fn add(&mut self, place: Point) {
        self.0.entry(Self::square(place)).or_default().push(place);
    }

    fn is_clear(&self, place: Point) -> bool {
        let [x, y] = Self::square(place);
        let around = (x - 1..=x + 1).flat_map(|x| (y - 1..=y + 1).map(move |y| [x, y]));
        let mut near = around.filter_map(|square| self.0.get(&square)).flatten();
        near.all(|other| (place - *other).length() >= LEAST_GAP)
    }

    /// Takes the first clear place on a spiral around `wanted`.
    fn take_near(&mut self, wanted: Point) -> Point {
        const GOLDEN_ANGLE: f64 = 2.399_963;
        let mut spiral = (0..u32::MAX)
            .map(f64::from)
            .map(|step| wanted + Point::polar(CLEARANCE * step.sqrt(), GOLDEN_ANGLE * step));
        let place = spiral.find(|place| self.is_clear(*place)).unwrap_or(wanted);
        self.add(place);
        place
    }
}
