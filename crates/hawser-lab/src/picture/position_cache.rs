//! Where a network's nodes are drawn. Places last until the channels change, and then move as
//! little as a readable picture allows.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;

use super::geometry::{Point, bounds};
use super::stress::{self, CLEARANCE};
use super::{COLOURS, Picture, chosen_places, folding};

/// The distance between unconnected groups.
const GROUP_GAP: f64 = 170.0;
/// How much wider than tall a drawing is, as screens are.
pub(super) const STRETCH: f64 = 1.3;

type Edges = BTreeSet<[usize; 2]>;

#[derive(Default)]
pub(crate) struct PositionCache(Mutex<Positions>);

#[derive(Default)]
struct Positions {
    edges: Edges,
    places: Vec<Point>,
    /// Each connected node's place within its group.
    in_group: HashMap<String, Point>,
}

impl PositionCache {
    /// Gives each node its colour, and its place unless a person has chosen one. This is slow when
    /// a large network has changed.
    pub(crate) fn arrange(&self, picture: &mut Picture) {
        let mut positions = self.0.lock();
        let links = picture.links().into_iter();
        let edges: Edges = links.map(|(_, [a, b])| [a.min(b), a.max(b)]).collect();
        if positions.edges != edges || positions.places.len() != picture.nodes.len() {
            let names: Vec<_> = picture.nodes.iter().map(|node| node.name.as_str()).collect();
            *positions = positions.after(&names, edges);
        }
        let colours = colours(picture.nodes.len(), &positions.edges);
        let stretched = positions.places.iter().map(|it| Point { x: it.x * STRETCH, y: it.y });
        let chosen = picture.nodes.iter().map(|node| node.is_placed.then_some(node.place));
        let places = chosen_places::fit_around(
            Vec::from_iter(chosen),
            &Vec::from_iter(stretched),
            &neighbours(picture.nodes.len(), &positions.edges),
        );
        for ((node, place), colour) in picture.nodes.iter_mut().zip(places).zip(colours) {
            node.colour = colour;
            node.place = Point { x: place.x.round(), y: place.y.round() };
        }
    }
}

/// Each node's neighbours.
fn neighbours(count: usize, edges: &Edges) -> Vec<Vec<usize>> {
    let mut neighbours = vec![Vec::new(); count];
    for &[one, other] in edges {
        neighbours[one].push(other);
        neighbours[other].push(one);
    }
    neighbours
}

impl Positions {
    fn after(&self, names: &[&str], edges: Edges) -> Self {
        let neighbours = neighbours(names.len(), &edges);
        let (mut in_group, mut blocks) = (HashMap::new(), Vec::new());
        let (groups, isolated): (Vec<_>, Vec<_>) =
            groups(&neighbours).into_iter().partition(|group| group.len() > 1);
        for group in &groups {
            let within = |node: &usize| group.binary_search(node).ok();
            let near = |node: &usize| neighbours[*node].iter().filter_map(within).collect();
            let earlier = group.iter().map(|node| self.in_group.get(names[*node]).copied());
            let near = Vec::from_iter(group.iter().map(near));
            let places = folding::fold(&near)
                .unwrap_or_else(|| stress::place(&near, &Vec::from_iter(earlier)));
            in_group.extend(group.iter().map(|node| names[*node].to_owned()).zip(places.clone()));
            blocks.push(places);
        }
        let members = groups.iter().chain(&isolated).flatten();
        let mut places = vec![Point::default(); names.len()];
        for (node, place) in members.zip(pack(blocks, isolated.len())) {
            places[*node] = place;
        }
        Self { edges, places, in_group }
    }
}

/// The colours in turn, except that a node passes over those of its earlier neighbours.
fn colours(count: usize, edges: &Edges) -> Vec<usize> {
    let mut taken = vec![[false; COLOURS.len()]; count];
    let pick = |node: usize| {
        let mut choices = (0..COLOURS.len()).map(|step| (node + 3 * step) % COLOURS.len());
        let colour = choices.find(|it| !taken[node][*it]).unwrap_or(node % COLOURS.len());
        for [_, later] in edges.range([node, 0]..[node + 1, 0]) {
            taken[*later][colour] = true;
        }
        colour
    };
    (0..count).map(pick).collect()
}

/// The connected groups, each in rising order.
fn groups(neighbours: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let (mut is_seen, mut groups) = (vec![false; neighbours.len()], Vec::new());
    for first in 0..neighbours.len() {
        let (mut group, mut waiting) = (Vec::new(), vec![first]);
        while let Some(node) = waiting.pop() {
            if !std::mem::replace(&mut is_seen[node], true) {
                group.push(node);
                waiting.extend(&neighbours[node]);
            }
        }
        group.sort_unstable();
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}

/// Sets the blocks side by side in centred rows, and the nodes without channels in a grid below.
fn pack(blocks: Vec<Vec<Point>>, isolated: usize) -> Vec<Point> {
    let size = |block: &Vec<Point>| bounds(block).1 - bounds(block).0;
    let area: f64 = blocks.iter().map(size).map(|it| (it.x + GROUP_GAP) * (it.y + GROUP_GAP)).sum();
    let area = area + isolated as f64 * CLEARANCE * CLEARANCE;
    let widest = blocks.iter().map(|block| size(block).x).fold(area.sqrt() * 1.2, f64::max);
    let mut rows: Vec<Vec<Vec<Point>>> = Vec::new();
    let width = |row: &[Vec<Point>]| row.iter().map(|it| size(it).x + GROUP_GAP).sum::<f64>();
    for block in blocks {
        match rows.last_mut().filter(|row| width(row) + size(&block).x <= widest) {
            Some(row) => row.push(block),
            None => rows.push(vec![block]),
        }
    }
    let (mut places, mut top) = (Vec::new(), 0.0);
    for row in rows {
        let height = row.iter().map(|block| size(block).y).fold(0.0, f64::max);
        let mut left = (GROUP_GAP - width(&row)) / 2.0;
        for block in &row {
            let corner = Point { x: left, y: top + (height - size(block).y) / 2.0 };
            let shift = corner - bounds(block).0;
            places.extend(block.iter().map(|place| *place + shift));
            left += size(block).x + GROUP_GAP;
        }
        top += height + GROUP_GAP;
    }
    let columns = ((widest / CLEARANCE) as usize + 1).max(5);
    places.extend((0..isolated).map(|index| {
        let (row, column) = (index / columns, index % columns);
        let in_row = columns.min(isolated - row * columns);
        let x = (column as f64 - (in_row - 1) as f64 / 2.0) * CLEARANCE;
        Point { x, y: top + row as f64 * CLEARANCE * STRETCH }
    }));
    places
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::seeded::Seeded;

    fn place(positions: &Positions, count: usize, edges: Edges) -> Positions {
        let names: Vec<_> = (0..count).map(|number| number.to_string()).collect();
        positions.after(&Vec::from_iter(names.iter().map(String::as_str)), edges)
    }

    fn web(count: usize) -> Edges {
        let mut random = Seeded(7);
        (1..count).flat_map(|node| [(); 2].map(|()| [random.index(node), node])).collect()
    }

    #[test]
    fn no_two_nodes_overlap_in_any_shape() {
        let line = (1..60).map(|node| [node - 1, node]).collect();
        let star = (1..120).map(|node| [0, node]).collect();
        let couples = (0..10).map(|pair| [2 * pair, 2 * pair + 1]).collect();
        for (count, edges) in
            [(0, Edges::new()), (30, couples), (60, line), (120, star), (200, web(200))]
        {
            let places = place(&Positions::default(), count, edges).places;
            for (index, one) in places.iter().enumerate() {
                let is_clear = |other: &Point| (*one - *other).length() > CLEARANCE * 0.9;
                assert!(places[..index].iter().all(is_clear), "node {index} of {count}");
            }
        }
    }

    #[test]
    fn a_long_thin_group_fills_a_screen_with_short_channels() {
        for count in [60, 300, 1_000] {
            let line: Edges = (1..count).map(|node| [node - 1, node]).collect();
            let ring = line.iter().copied().chain([[0, count - 1]]).collect();
            let ladder = line.iter().copied().chain((2..count).map(|it| [it - 2, it])).collect();
            for (shape, edges) in [("line", line), ("ring", ring), ("ladder", ladder)] {
                let Positions { places, edges, .. } = place(&Positions::default(), count, edges);
                let size = bounds(&places).1 - bounds(&places).0;
                let aspect = size.x * STRETCH / size.y;
                assert!((1.2..2.5).contains(&aspect), "{shape} of {count}: {aspect}");
                let room = size.x * size.y / count as f64;
                assert!(room < 250.0 * 250.0, "{shape} of {count}: {room}");
                let length = |[one, other]: &[usize; 2]| (places[*one] - places[*other]).length();
                assert!(edges.iter().all(|edge| length(edge) < 600.0), "{shape} of {count}");
                for (index, one) in places.iter().enumerate() {
                    let is_clear = |other: &Point| (*one - *other).length() > CLEARANCE * 0.9;
                    assert!(places[..index].iter().all(is_clear), "{shape} of {count}: {index}");
                }
            }
        }
    }

    #[test]
    fn the_ends_of_a_channel_differ_in_colour() {
        let colours = colours(200, &web(200));
        assert!(web(200).iter().all(|[one, other]| colours[*one] != colours[*other]));
    }

    #[test]
    fn a_new_node_leaves_the_others_about_where_they_were() {
        let before = place(&Positions::default(), 40, web(40));
        let after = place(&before, 41, web(40).into_iter().chain([[3, 40]]).collect());
        let moved = before.in_group.iter().map(|(name, at)| (*at - after.in_group[name]).length());
        let mean = moved.sum::<f64>() / 40.0;
        assert!(mean < CLEARANCE / 2.0, "{mean}");
    }
}
