//! A whole scenario as one call.

use std::path::Path;
use std::sync::Arc;

use hawser_core::{About, Call, Effect, ErrorCode, FilePath, Reach, ToolError, text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{LabTool, Registry};
use crate::{Lab, scenario};
use hawser_nodes::limits;

pub(super) fn register(tools: &mut Registry) {
    tools.on_lab::<RunScenario>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RunScenario {
    /// The scenario's text.
    yaml: Option<String>,
    /// Its file, instead.
    path: Option<FilePath>,
    /// Leave the network running afterwards.
    #[serde(default)]
    keep: bool,
    /// As in start_network.
    #[serde(default)]
    expose_ports: bool,
}

impl LabTool for RunScenario {
    const ABOUT: About = About {
        name: "run_scenario",
        toolset: "scenarios",
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Builds a network from YAML, runs its steps, checks what they expect, and \
            removes it unless `keep` is set. The quickest way to a large network. Example:\n\
            version: 1\n\
            shape: {kind: ring, nodes: 4} # or line, star, scale-free; named alice, bob, ...\n\
            nodes: [shop] # or {name: shop, implementation: LND}\n\
            channels: [{from: bob, to: shop, capacity: 90000, push: 0, feeRatePpm: 50}]\n\
            steps:\n\
            - {call: create_invoice, with: {nodeName: shop, amount: 5}, as: bill}\n\
            - {call: pay_invoice, with: {fromNode: alice, invoice: '${bill.invoice}'}, \
            expect: {status: succeeded, feeMsat: {max: 2000}}}",
    };

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let text = match (self.yaml.filter(|text| !text.is_empty()), self.path) {
            (Some(text), None) => text,
            (None, Some(path)) => read(&path)?,
            _ => return Err(ToolError::validation("Give either yaml or path.")),
        };
        let options = scenario::Options { keep: self.keep, expose_ports: self.expose_ports };
        scenario::run(lab, text.trim_start_matches('\u{feff}'), options, call).await
    }
}

fn read(path: &Path) -> Result<String, ToolError> {
    let shown = path.display();
    let file = path.metadata().ok().filter(|file| file.is_file());
    let file = file.ok_or_else(|| {
        ToolError::new(ErrorCode::NotFound, format!("There is no file at {shown}."))
    })?;
    limits::SCENARIO_SIZE.check(file.len())?;
    let bytes = std::fs::read(path)
        .map_err(|cause| ToolError::invalid_state(format!("Could not read {shown}: {cause}.")))?;
    text::decode(&bytes).into_text().map_err(|line| {
        ToolError::validation(format!("{shown}, line {line}: {}", text::DAMAGE_ADVICE))
    })
}
