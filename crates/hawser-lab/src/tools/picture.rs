//! A network as a picture.

use std::collections::HashSet;

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_nodes::limits;
use hawser_nodes::spec::Place;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::UrgentReader;
use super::results::{Nothing, Success, count, success};
use super::{CONSOLE_TOOLSET, INSPECTION, Tools};
use crate::blocking::blocking;
use crate::executor::{NetworkHandle, execute};
use crate::operations::members;
use crate::picture::{self, Details, Heading};

pub(super) fn register(tools: &mut Tools) {
    tools.add(SHOW_NETWORK, show_network);
    tools.add(PLACE_NODES, place_nodes);
}

const SHOW_NETWORK: About = About {
    name: "show_network",
    toolset: INSPECTION,
    effect: Effect::Read,
    reach: Reach::NONE,
    idempotent: true,
    description: "Draws a network: its nodes, and each channel's state and both balances in sats.",
};

#[derive(Deserialize, JsonSchema)]
struct ShowNetwork {
    /// Default: mermaid, by far the smallest.
    format: Option<Format>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Mermaid,
    Svg,
    Data,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Drawing {
    #[serde(flatten)]
    heading: Heading,
    /// For the format `mermaid`.
    mermaid: Option<String>,
    /// What the diagram leaves out.
    omitted: Option<String>,
    /// For the format `svg`.
    svg: Option<String>,
    #[serde(flatten)]
    data: Option<Details>,
}

async fn show_network(
    UrgentReader { lab, network, call }: UrgentReader,
    input: ShowNetwork,
) -> Result<Drawing, ToolError> {
    let positions = lab.positions(&network);
    let mut picture = execute(network, call, picture::take).await?;
    // Outside the network's lock, so that no call waits for a drawing.
    blocking(move || {
        let heading = picture.heading();
        let mut drawing = Drawing { heading, mermaid: None, omitted: None, svg: None, data: None };
        match input.format.unwrap_or(Format::Mermaid) {
            Format::Mermaid => {
                let (diagram, omitted) = picture.mermaid();
                drawing.mermaid = Some(diagram);
                drawing.omitted = omitted;
            }
            Format::Svg => {
                positions.arrange(&mut picture);
                drawing.svg = Some(picture.svg());
            }
            Format::Data => {
                positions.arrange(&mut picture);
                drawing.data = Some(picture.into_details());
            }
        }
        Ok(drawing)
    })
    .await
}

const PLACE_NODES: About = About {
    name: "place_nodes",
    toolset: CONSOLE_TOOLSET,
    effect: Effect::Write,
    reach: Reach::NONE,
    idempotent: true,
    description: "Fixes where show_network and the console draw nodes. The rest are drawn near \
        their peers.",
};

#[derive(Deserialize, JsonSchema)]
struct PlaceNodes {
    /// In the coordinates of show_network's `data`.
    #[serde(default)]
    places: Vec<NodePlace>,
    /// Forget all earlier places first.
    #[serde(default)]
    reset: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NodePlace {
    /// Any node, or an outside peer's key.
    node_name: Id,
    /// To the right.
    x: f64,
    /// Downwards.
    y: f64,
}

async fn place_nodes(
    network: NetworkHandle,
    PlaceNodes { places, reset }: PlaceNodes,
) -> Result<Success, ToolError> {
    if places.is_empty() && !reset {
        return Err(ToolError::validation("Give places, or reset."));
    }
    limits::PLACES.check(places.len())?;
    let message = match places.len() {
        0 => "Forgot all places.".to_owned(),
        placed => format!("Placed {}.", count(placed, "node")),
    };
    let placed = network.step(move |txn| {
        let spec = txn.state.spec.clone();
        let names: HashSet<_> = spec.nodes.iter().map(|node| node.name.as_str()).collect();
        let mut all = if reset { Default::default() } else { spec.places.clone() };
        for NodePlace { node_name, x, y } in places {
            let name = if names.contains(&*node_name) {
                node_name.to_string()
            } else if members::is_pubkey(&node_name) {
                let own = txn.state.engine.name_of_key(&node_name);
                own.map_or_else(|| node_name.to_ascii_lowercase(), str::to_owned)
            } else {
                // This fails, with the nearest name.
                spec.find(None, &node_name)?.name.clone()
            };
            all.insert(name, Place::nearest(x, y)?);
        }
        limits::PLACES.check(all.len())?;
        txn.state.spec_mut().places = all;
        Ok(())
    });
    placed.await?;
    Ok(success(message, Nothing {}))
}
