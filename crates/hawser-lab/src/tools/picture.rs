//! A network as a picture.

use std::sync::Arc;

use hawser_core::{About, Call, Effect, Reach, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{INSPECTION, LabTool, Registry};
use crate::daemons::Fleet;
use crate::lab::{Lab, blocking};
use crate::picture::survey;

pub(super) fn register(tools: &mut Registry) {
    tools.on_lab::<ShowNetwork>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ShowNetwork {
    network_id: u32,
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

impl LabTool for ShowNetwork {
    const ABOUT: About = About {
        name: "show_network",
        toolset: INSPECTION,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Draws a network: its nodes, and each channel's state and both balances in sats.",
    };

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let (id, network) = (self.network_id, lab.network(self.network_id)?);
        let surveyed = network.clone().transact(call.clone(), |txn| Ok(survey(txn)));
        let mut picture = surveyed.await?;
        if network.peek(|spec| spec.needs_drivers()) == Some(true) {
            picture.ask_daemons(&Fleet::new(network.clone(), call)?).await;
        }
        let mut result = json!({
            "networkId": id,
            "name": picture.name,
            "status": picture.status,
            "height": picture.height,
        });
        // Outside the network's turn, so that no call waits for a drawing.
        blocking(move || {
            match self.format.unwrap_or(Format::Mermaid) {
                Format::Mermaid => {
                    let (diagram, omitted) = picture.mermaid();
                    (result["mermaid"], result["omitted"]) = (diagram.into(), omitted.into());
                }
                Format::Svg => {
                    network.position_cache.arrange(&mut picture);
                    result["svg"] = picture.svg().into();
                }
                Format::Data => {
                    network.position_cache.arrange(&mut picture);
                    result = json!(picture);
                }
            }
            Ok(result)
        })
        .await
    }
}
