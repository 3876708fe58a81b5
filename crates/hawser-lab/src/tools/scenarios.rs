//! A whole scenario as one call.

use hawser_core::{
    About, Catalogue, Effect, FilePath, Id, Listens, Naming, Reach, Selection, ToolError,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::contexts::LabHandle;
use super::{Backend, SCENARIOS, Subset, Tools, build};
use crate::blocking::blocking;
use crate::scenario::{self, Options, Report, Text};

pub(super) fn register(tools: &mut Tools) {
    tools.add(RUN_SCENARIO, run_scenario);
}

const RUN_SCENARIO: About = About {
    name: "run_scenario",
    toolset: SCENARIOS,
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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RunScenario {
    /// The scenario's text.
    yaml: Option<String>,
    /// Its file, instead. Or LND's describegraph output, a SimLN file or Polar's networks.json.
    path: Option<FilePath>,
    /// Which network of a networks.json, by name or id.
    network: Option<Id>,
    /// Leave the network running afterwards.
    #[serde(default)]
    keep: bool,
    /// As in start_network.
    #[serde(default)]
    expose_ports: Listens<bool>,
}

async fn run_scenario(
    LabHandle { lab, call }: LabHandle,
    input: RunScenario,
) -> Result<Report, ToolError> {
    let text = match (input.yaml.filter(|text| !text.is_empty()), input.path) {
        (Some(text), None) => Text::given(&text)?,
        (None, Some(path)) => blocking(move || Text::read(&path)).await?,
        _ => return Err(ToolError::validation("Give either yaml or path.")),
    };
    let steps = build(Backend::Here(lab.clone()), Subset::Steps);
    let steps = Catalogue::new(vec![steps], Naming::Bare, &Selection::default())?;
    let network = input.network.map(|network| network.to_string());
    let options = Options { keep: input.keep, expose_ports: *input.expose_ports, network };
    scenario::run(lab, steps, text, options, call).await
}
