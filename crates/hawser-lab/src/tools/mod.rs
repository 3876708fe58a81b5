//! The `lab` service. A tool is a struct of its arguments that implements one of three traits.

mod archives;
mod asset_channels;
mod assets;
mod bitcoin;
mod channels;
mod commands;
mod failures;
mod inspection;
mod invoices;
mod lightning;
mod networks;
mod nodes;
mod outside;
mod payments;
mod picture;
mod ports;
mod renaming;
mod routing;
mod scenarios;
mod sessions;
mod snapshots;
mod traffic;

use std::sync::Arc;

use futures_util::FutureExt;
use hawser_core::{About, Call, Effect, JsonObject, Output, Schema, Service, Tool, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::daemons::Fleet;
use crate::errors::Failure;
use crate::lab::NetworkTxn;
use crate::{Lab, LabClient};
use hawser_nodes::spec::LauncherKind;

const NETWORK: &str = "network";
const BITCOIN: &str = "bitcoin";
const LIGHTNING: &str = "lightning";
const PAYMENTS: &str = "payments";
const TAP: &str = "tap";
const FAILURES: &str = "failures";
const INSPECTION: &str = "inspection";
const SNAPSHOTS: &str = "snapshots";

const INSTRUCTIONS: &str = "\
The lab runs private Lightning test networks on regtest. Its coins are worthless.
To make a payment: create_network, start_network, open_channel (which funds the opener by \
itself), create_invoice on the payee, pay_invoice from the payer. Lightning nodes are named \
alice, bob, carol and so on, and bitcoin nodes backend1, backend2.
A call returns when its effect is complete, so never wait or poll. Unless its network has daemons \
(LND and the like), a call that fails changes nothing. Amounts are in satoshis, except that send_bitcoin takes BTC. A new channel's funds are \
all on its opener's side, so open channels in the direction that payments will flow.";

/// Where the tools do their work.
#[derive(Clone)]
pub enum Backend {
    /// In the lab process that all clients of a home share.
    Process(Arc<LabClient>),
    /// In this process.
    Here(Arc<Lab>),
}

/// The `lab` service. This opens nothing.
pub fn service(backend: Backend) -> Service {
    let mut tools = Registry { backend, tools: Vec::new() };
    networks::register(&mut tools);
    archives::register(&mut tools);
    nodes::register(&mut tools);
    commands::register(&mut tools);
    bitcoin::register(&mut tools);
    lightning::register(&mut tools);
    channels::register(&mut tools);
    invoices::register(&mut tools);
    payments::register(&mut tools);
    assets::register(&mut tools);
    asset_channels::register(&mut tools);
    sessions::register(&mut tools);
    routing::register(&mut tools);
    traffic::register(&mut tools);
    failures::register(&mut tools);
    inspection::register(&mut tools);
    picture::register(&mut tools);
    snapshots::register(&mut tools);
    ports::register(&mut tools);
    scenarios::register(&mut tools);
    Service { name: "lab", instructions: INSTRUCTIONS, tools: tools.tools }
}

trait Arguments: JsonSchema + DeserializeOwned + Send + 'static {}

impl<T: JsonSchema + DeserializeOwned + Send + 'static> Arguments for T {}

/// A tool that works on one network, as one transaction. It gets `networkId` for free.
trait NetworkTool: Arguments {
    const ABOUT: About;
    /// Whether [`run`](Self::run) does no more than change the spec, which daemons then follow.
    const ONLY_ARRANGES: bool = false;
    /// Whether it stops every daemon, and so need not wait for a start to end.
    const STOPS_ALL: bool = false;

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure>;

    /// In place of [`run`](Self::run), in a network that has daemons.
    fn with_daemons(self, fleet: Fleet) -> impl Future<Output = Result<Value, ToolError>> + Send {
        beside_daemons(self, fleet)
    }
}

/// Runs a tool on the embedded chain and nodes, and lets the daemons catch up with what it did.
async fn beside_daemons<T: NetworkTool>(tool: T, fleet: Fleet) -> Result<Value, ToolError> {
    if fleet.spec().launcher == LauncherKind::Docker {
        let message = format!("{} needs the chain built into Hawser.", T::ABOUT.name);
        return Err(ToolError::invalid_state(message + " This network runs in Docker.")
            .hint("Use a network whose launcher is 'process'."));
    }
    let work = fleet.network.clone().perform(fleet.call.clone(), |txn| tool.run(txn));
    let mut result = work.await?;
    if T::ABOUT.effect != Effect::Read
        && let Err(delay) = fleet.await_blocks().await
    {
        result["warning"] = delay.message.into();
    }
    Ok(result)
}

/// Runs a tool that changes nodes' statuses, and has the daemons follow.
async fn rearrange<T: NetworkTool>(tool: T, mut fleet: Fleet) -> Result<Value, ToolError> {
    let helm = if T::STOPS_ALL { fleet.seize_helm().await } else { fleet.take_helm().await }?;
    let mut result = fleet.change(&helm, |txn| tool.run(txn)).await?;
    // The turn saw its daemons only as they were about to start.
    if let Some(network) = result.get_mut("network") {
        *network = fleet.network.view(0);
    }
    Ok(result)
}

/// A tool that only daemons answer. It gets `networkId` for free.
trait DaemonTool: Arguments {
    const ABOUT: About;

    fn run(self, fleet: Fleet) -> impl Future<Output = Result<Value, ToolError>> + Send;
}

/// A tool that works on the set of networks.
trait LabTool: Arguments {
    const ABOUT: About;

    fn run(
        self,
        lab: Arc<Lab>,
        call: Call,
    ) -> impl Future<Output = Result<Value, ToolError>> + Send;
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct InNetwork<T> {
    // Not described: the name says it all, and nearly every tool would repeat it.
    network_id: u32,
    #[serde(flatten)]
    rest: T,
}

impl<T: NetworkTool> LabTool for InNetwork<T> {
    const ABOUT: About = T::ABOUT;

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let network = lab.network(self.network_id)?;
        if network.peek(|spec| spec.needs_drivers()) != Some(true) {
            return network.perform(call, |txn| self.rest.run(txn)).await;
        }
        let mut fleet = Fleet::new(network, call)?;
        if T::ONLY_ARRANGES {
            return rearrange(self.rest, fleet).await;
        }
        drop(fleet.take_helm().await?);
        self.rest.with_daemons(fleet).await
    }
}

#[derive(Deserialize, JsonSchema)]
struct OfDaemons<T> {
    #[serde(flatten)]
    arguments: InNetwork<T>,
}

impl<T: DaemonTool> LabTool for OfDaemons<T> {
    const ABOUT: About = T::ABOUT;

    async fn run(self, lab: Arc<Lab>, call: Call) -> Result<Value, ToolError> {
        let mut fleet = Fleet::new(lab.network(self.arguments.network_id)?, call)?;
        drop(fleet.take_helm().await?);
        self.arguments.rest.run(fleet).await
    }
}

struct Registry {
    backend: Backend,
    tools: Vec<Tool>,
}

impl Registry {
    fn on_network<T: NetworkTool>(&mut self) {
        self.on_lab::<InNetwork<T>>();
    }

    fn on_daemons<T: DaemonTool>(&mut self) {
        self.on_lab::<OfDaemons<T>>();
    }

    fn on_lab<T: LabTool>(&mut self) {
        self.tools.push(match self.backend.clone() {
            Backend::Here(lab) => Tool::new(T::ABOUT, move |input: T, call| {
                input.run(lab.clone(), call).map(|outcome| outcome.map(output))
            }),
            Backend::Process(client) => {
                Tool::untyped(T::ABOUT, Schema::of::<T>, move |arguments, call| {
                    client.clone().call(T::ABOUT, arguments, call).boxed()
                })
            }
        });
    }

    /// A tool that needs no lab, and so starts none.
    fn fixed<T: Arguments>(&mut self, about: About, run: fn(T) -> Result<Value, ToolError>) {
        self.tools
            .push(Tool::new(about, move |input, _| std::future::ready(run(input).map(output))));
    }
}

/// As in Polar, a field with no value is left out.
fn output(mut result: Value) -> Output {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            Value::Object(fields) => fields.retain(|_, field| {
                drop_nulls(field);
                !field.is_null()
            }),
            _ => {}
        }
    }
    drop_nulls(&mut result);
    Output::Json(if let Value::Object(fields) = result { fields } else { JsonObject::new() })
}

/// One page of `items`, and if any come after it, the note that says how to get them.
fn page<'a, T>(
    items: &'a [T],
    offset: Option<usize>,
    size: usize,
    noun: &str,
) -> (&'a [T], Option<String>) {
    let start = offset.unwrap_or(0).min(items.len());
    let end = items.len().min(start + size);
    let rest = count(items.len() - end, &format!("more {noun}"));
    (
        &items[start..end],
        (end < items.len()).then(|| format!("{rest}: call again with offset {end}.")),
    )
}

/// Polar's usual result: `success`, a `message` for people, then `fields`.
fn success(message: impl Into<String>, fields: Value) -> Value {
    let mut result = json!({"success": true, "message": message.into()});
    if let (Some(result), Value::Object(fields)) = (result.as_object_mut(), fields) {
        result.extend(fields);
    }
    result
}

/// "1 block", "6 blocks".
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
