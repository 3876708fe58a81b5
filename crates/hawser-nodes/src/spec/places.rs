//! The places that a person has chosen for nodes in a network's picture.

use std::collections::HashMap;

use hawser_core::ToolError;
use serde::{Deserialize, Serialize};

use super::NetworkSpec;

/// How far from the origin a place may be. The largest network's drawing is a fraction of that.
const FURTHEST: f64 = 1_000_000.0;

/// A point of the picture, in its whole units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// To the right.
    pub x: i32,
    /// Downwards.
    pub y: i32,
}

impl Place {
    /// The place nearest to a point. One that is too far out, or is no number, is refused.
    pub fn nearest(x: f64, y: f64) -> Result<Self, ToolError> {
        let whole = |value: f64| match value.abs() <= FURTHEST {
            true => Ok(value.round() as i32),
            false => Err(ToolError::validation(format!(
                "A place's x and y are between -{FURTHEST} and {FURTHEST}."
            ))),
        };
        Ok(Self { x: whole(x)?, y: whole(y)? })
    }
}

impl NetworkSpec {
    /// Gives each node the place that it has in `present`, under whatever name, or none if it has
    /// none there. A node that `present` lacks keeps its own.
    pub fn take_places_from(&mut self, present: &Self) {
        if self.places.is_empty() && present.places.is_empty() {
            return;
        }
        let names: HashMap<_, _> = present.nodes.iter().map(|it| (it.key(), &it.name)).collect();
        let of_nodes = self.nodes.iter().filter_map(|node| {
            let place = match names.get(&node.key()) {
                Some(name) => present.places.get(*name),
                None => self.places.get(&node.name),
            };
            Some((node.name.clone(), *place?))
        });
        let mut places = present.places.clone();
        for node in &present.nodes {
            places.remove(&node.name);
        }
        places.extend(of_nodes);
        self.places = places;
    }
}
