//! Lays a long, thin group of nodes, such as a line or a ring, in rows that run to and fro. Drawn
//! by its distances it would be a hairline on any screen.

use super::geometry::Point;
use super::position_cache::STRETCH;

/// A group is long if its ends are more hops apart than this many times the root of its size.
const LONG: f64 = 3.0;
/// How much wider than tall the rows are together, once the drawing is stretched.
const ASPECT: f64 = 1.5;
const COLUMN_GAP: f64 = 200.0;
const ROW_GAP: f64 = 200.0;
/// Between the nodes of one column.
const STACK_GAP: f64 = 130.0;
/// How much further out each node of a column is at a turn, so that no channel passes over a node.
const TURN_STEP: f64 = 80.0;

/// The places of a connected group, or `None` unless it is long and thin. `neighbours` lists each
/// node's.
pub(super) fn fold(neighbours: &[Vec<usize>]) -> Option<Vec<Point>> {
    let furthest = |from| levels(neighbours, from).pop()?.pop();
    let one_end = furthest(0)?;
    let columns = levels(neighbours, one_end.min(furthest(one_end)?));
    let root = (neighbours.len() as f64).sqrt();
    let is_long = columns.len() as f64 > LONG * root + 1.0;
    if !is_long || tallest(&columns) as f64 > root {
        return None;
    }
    let is_wide_enough = |per_row: &usize| {
        let height: f64 = columns.chunks(*per_row).map(|row| height_of(row) + ROW_GAP).sum();
        (per_row - 1) as f64 * COLUMN_GAP * STRETCH >= ASPECT * (height - ROW_GAP)
    };
    let per_row = (2..=columns.len()).find(is_wide_enough)?;
    let mut places = vec![Point::default(); neighbours.len()];
    let mut top = 0.0;
    for (number, row) in columns.chunks(per_row).enumerate() {
        // Every other row runs to the left and is upside down, so that its channels do not cross.
        let is_back = number % 2 == 1;
        let direction = if is_back { -1.0 } else { 1.0 };
        for (step, column) in row.iter().enumerate() {
            let x = if is_back { per_row - 1 - step } else { step } as f64 * COLUMN_GAP;
            let last = column.len() - 1;
            for (rank, node) in column.iter().enumerate() {
                let from_top = if is_back { last - rank } else { rank };
                let outwards = match step {
                    0 if number > 0 => -direction * from_top as f64,
                    _ if step == per_row - 1 => direction * (last - from_top) as f64,
                    _ => 0.0,
                };
                let from_middle = (from_top as f64 - last as f64 / 2.0) * STACK_GAP;
                let y = top + height_of(row) / 2.0 + from_middle;
                places[*node] = Point { x: x + outwards * TURN_STEP, y };
            }
        }
        top += height_of(row) + ROW_GAP;
    }
    Some(places)
}

/// The nodes, grouped by how many hops they are from `start`.
fn levels(neighbours: &[Vec<usize>], start: usize) -> Vec<Vec<usize>> {
    let mut is_seen = vec![false; neighbours.len()];
    is_seen[start] = true;
    let onward = |level: &Vec<usize>| {
        let near = level.iter().flat_map(|node| &neighbours[*node]).copied();
        let new: Vec<_> = near.filter(|it| !std::mem::replace(&mut is_seen[*it], true)).collect();
        (!new.is_empty()).then_some(new)
    };
    std::iter::successors(Some(vec![start]), onward).collect()
}

fn tallest(columns: &[Vec<usize>]) -> usize {
    columns.iter().map(Vec::len).fold(1, usize::max)
}

fn height_of(row: &[Vec<usize>]) -> f64 {
    (tallest(row) - 1) as f64 * STACK_GAP
}
