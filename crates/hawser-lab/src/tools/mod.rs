//! The `lab` service. Each file declares the tools of one subject: their arguments, their results,
//! and the operation that each calls.

mod amounts;
mod archives;
mod asset_channels;
mod assets;
mod block_list;
mod chain;
mod channels;
mod commands;
mod contexts;
mod currency;
#[cfg(test)]
mod example;
mod failures;
mod forwards;
mod inspection;
mod invoice_decoding;
mod invoice_list;
mod invoices;
mod lightning;
mod networks;
mod node_keys;
mod nodes;
mod payment_faults;
mod payment_uri;
mod payment_views;
mod payments;
mod peers;
mod picture;
mod ports;
mod renaming;
mod results;
mod routing;
mod scenarios;
mod sessions;
mod snapshots;
mod time;
mod traffic;
mod wallets;

use std::sync::Arc;

use hawser_core::{About, Format, Reach, Registry, Service, SparseJson, ToolError};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use self::contexts::Backend;
use self::contexts::LabContext;

const NETWORK: &str = "network";
const BITCOIN: &str = "bitcoin";
const LIGHTNING: &str = "lightning";
const PAYMENTS: &str = "payments";
const TAP: &str = "tap";
const LITD: &str = "litd";
const FAILURES: &str = "failures";
const INSPECTION: &str = "inspection";
const SNAPSHOTS: &str = "snapshots";
const PORTS: &str = "ports";
const SCENARIOS: &str = "scenarios";
/// The toolset that only the console is given. Agents can do without it, and the rest already
/// number as many tools as Cursor takes.
pub const CONSOLE_TOOLSET: &str = "console";

const INSTRUCTIONS: &str = "\
The lab runs private Lightning test networks on regtest. Its coins are worthless.
To make a payment: create_network, start_network, open_channel (which funds the opener by \
itself), create_invoice on the payee, pay_invoice from the payer. Lightning nodes are named \
alice, bob, carol and so on, and bitcoin nodes backend1, backend2.
A call returns when its effect is complete, so never wait or poll. Unless its network has daemons \
(LND and the like), a call that fails changes nothing. Amounts are in satoshis, except that \
send_bitcoin takes BTC and a name ending in Msat takes millisatoshis. A new channel's funds are all on its opener's side, so open channels in \
the direction that payments will flow.";

/// The `lab` service. This opens nothing.
pub fn service(backend: Backend) -> Service {
    build(backend, Subset::All)
}

/// Which of the lab's tools a service has.
#[derive(Clone, Copy, PartialEq)]
enum Subset {
    All,
    /// Those that a scenario's steps may call: they work on its network, and reach nothing else.
    Steps,
}

fn build(backend: Backend, subset: Subset) -> Service {
    let mut tools = Tools { registry: Registry::new(Arc::new(backend)), subset };
    networks::register(&mut tools);
    archives::register(&mut tools);
    nodes::register(&mut tools);
    commands::register(&mut tools);
    chain::register(&mut tools);
    lightning::register(&mut tools);
    channels::register(&mut tools);
    invoices::register(&mut tools);
    invoice_list::register(&mut tools);
    payments::register(&mut tools);
    assets::register(&mut tools);
    asset_channels::register(&mut tools);
    sessions::register(&mut tools);
    routing::register(&mut tools);
    forwards::register(&mut tools);
    traffic::register(&mut tools);
    failures::register(&mut tools);
    payment_faults::register(&mut tools);
    time::register(&mut tools);
    inspection::register(&mut tools);
    block_list::register(&mut tools);
    picture::register(&mut tools);
    snapshots::register(&mut tools);
    ports::register(&mut tools);
    peers::register(&mut tools);
    scenarios::register(&mut tools);
    Service { name: "lab", instructions: INSTRUCTIONS, tools: tools.registry.into_tools() }
}

/// The lab's registry. As in Polar, a result leaves out each field that has no value.
struct Tools {
    registry: Registry<Backend, SparseJson>,
    subset: Subset,
}

impl Tools {
    fn add<C, In, Out, Running>(
        &mut self,
        about: About,
        function: impl Fn(C, In) -> Running + Send + Sync + 'static,
    ) where
        C: LabContext,
        In: JsonSchema + DeserializeOwned + Send + 'static,
        Running: Future<Output = Result<Out, ToolError>> + Send + 'static,
        SparseJson: Format<Out>,
    {
        let is_step =
            C::IS_ONE_NETWORK && about.reach == Reach::NONE && about.toolset != CONSOLE_TOOLSET;
        if self.subset == Subset::All || is_step {
            self.registry.add(about, function);
        }
    }
}
