//! Invoices and payments.

use hawser_core::{About, Effect, Id};
use hawser_regtest::InvoiceRequest;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{LIGHTNING, NetworkTool, Registry, success};
use crate::errors::Failure;
use crate::lab::Turn;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<CreateInvoice>();
    tools.on_network::<PayInvoice>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateInvoice {
    /// The Lightning node to be paid.
    node_name: Id,
    /// In satoshis.
    #[schemars(range(min = 1))]
    amount: u64,
    /// A description for the payer, at most 639 bytes.
    memo: Option<String>,
}

impl NetworkTool for CreateInvoice {
    const ABOUT: About = About {
        name: "create_invoice",
        toolset: LIGHTNING,
        effect: Effect::Write,
        idempotent: false,
        description: "Creates a BOLT 11 invoice that can be paid once, within a day.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let name = turn.state.lightning_node(&self.node_name)?;
        let request =
            InvoiceRequest::new(self.amount).memo(self.memo.as_deref().unwrap_or_default());
        let fields = json!({
            "networkId": turn.network.id,
            "nodeName": name,
            "amount": self.amount,
            "memo": self.memo,
            "invoice": turn.state.engine.create_invoice(name, request)?,
        });
        Ok(success(format!("{name} asks for {} sats.", self.amount), fields))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PayInvoice {
    /// The Lightning node that pays.
    from_node: Id,
    /// A BOLT 11 invoice from a node of this network.
    invoice: Id,
    /// In satoshis, for an invoice that has no amount.
    #[schemars(range(min = 1))]
    amount: Option<u64>,
}

impl NetworkTool for PayInvoice {
    const ABOUT: About = About {
        name: "pay_invoice",
        toolset: LIGHTNING,
        effect: Effect::Write,
        idempotent: true,
        description: "Pays an invoice, over several hops and in several parts if needed, and \
            gives the preimage. Each node on the way keeps 1 sat. If it cannot be paid, nothing \
            moves and the error says what is in the way.",
    };

    fn run(self, turn: &mut Turn<'_>) -> Result<Value, Failure> {
        let name = turn.state.lightning_node(&self.from_node)?;
        let payment = turn.state.engine.pay(name, &self.invoice, self.amount)?;
        let paths: Vec<_> = payment.paths.iter().map(|path| path.join(" → ")).collect();
        let fields = json!({
            "networkId": turn.network.id,
            "fromNode": name,
            "invoice": self.invoice,
            "amount": self.amount,
            "preimage": payment.preimage,
            "destination": payment.destination,
            "feeMsat": payment.fee_msat,
        });
        Ok(success(
            format!("Paid {} sats: {}.", payment.amount_msat / 1000, paths.join(", ")),
            fields,
        ))
    }
}
