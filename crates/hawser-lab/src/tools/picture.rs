//! A network as a picture.

use hawser_core::{About, Effect, Reach, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contexts::UrgentReader;
use super::{INSPECTION, Tools};
use crate::blocking::blocking;
use crate::executor::execute;
use crate::picture::{self, Details, Heading};

pub(super) fn register(tools: &mut Tools) {
    tools.add(SHOW_NETWORK, show_network);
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
