//! Asking to be paid: invoices, offers and holds.

use hawser_core::{About, Effect, Id, Reach, ToolError};
use hawser_regtest::InvoiceRequest;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{LIGHTNING, NetworkTool, PAYMENTS, Registry, beside_daemons, success};
use crate::daemons::Fleet;
use crate::errors::Failure;
use crate::lab::{NetworkTxn, only_for_ldk};
use hawser_nodes::node::InvoiceTerms;

const USUAL_EXPIRY_SECONDS: u32 = 86_400;

pub(super) fn register(tools: &mut Registry) {
    tools.on_network::<CreateInvoice>();
    tools.on_network::<CreateOffer>();
    tools.on_network::<DecodeInvoice>();
    tools.on_network::<SettleInvoice>();
    tools.on_network::<CancelInvoice>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateOffer {
    /// The payee.
    node_name: Id,
    /// In satoshis. Left out, the payer chooses.
    #[schemars(range(min = 1))]
    amount: Option<u64>,
    /// A description for the payer.
    memo: Option<String>,
    /// Seconds until it expires.
    #[schemars(range(min = 1))]
    expiry: Option<u32>,
}

impl CreateOffer {
    fn request(&self) -> InvoiceRequest {
        let request = self.amount.map_or_else(InvoiceRequest::any_amount, InvoiceRequest::new);
        let request = request.memo(self.memo.as_deref().unwrap_or_default());
        self.expiry.into_iter().fold(request, InvoiceRequest::expiry_seconds)
    }

    fn result(self, id: u32, key: &str, text: String) -> Value {
        let amount = self.amount.map_or("any amount".to_owned(), |sats| format!("{sats} sats"));
        let fields = json!({
            "networkId": id,
            "nodeName": self.node_name,
            "amount": self.amount,
            "memo": self.memo,
            key: text,
        });
        success(format!("{} asks for {amount}.", self.node_name), fields)
    }
}

impl NetworkTool for CreateOffer {
    const ABOUT: About = About {
        name: "create_offer",
        toolset: PAYMENTS,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Creates a BOLT 12 offer, which pay_invoice can pay any number of times.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.node_name)?;
        let offer = txn.state.engine.create_offer(name, self.request())?;
        Ok(self.result(txn.network.id, "offer", offer))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateInvoice {
    #[serde(flatten)]
    terms: CreateOffer,
    /// Keep its payment pending until settle_invoice or cancel_invoice, or for 100 to 250 blocks.
    #[serde(default)]
    hold: bool,
    /// Hold it for this hash, whose preimage the payee does not know yet.
    payment_hash: Option<Id>,
}

impl NetworkTool for CreateInvoice {
    const ABOUT: About = About {
        name: "create_invoice",
        toolset: LIGHTNING,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: false,
        description: "Creates a BOLT 11 invoice that can be paid once, by default within a day.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.terms.node_name)?;
        let request = match (&self.payment_hash, self.terms.request()) {
            (Some(hash), request) => request.hold_for(hash),
            (None, request) if self.hold => request.hold(),
            (None, request) => request,
        };
        let invoice = txn.state.engine.create_invoice(name, request)?;
        let hash = txn.state.engine.decode(&invoice)?.payment_hash;
        let mut result = self.terms.result(txn.network.id, "invoice", invoice);
        result["paymentHash"] = hash.into();
        Ok(result)
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        let (terms, is_held) = (&self.terms, self.hold || self.payment_hash.is_some());
        let driver = fleet.lightning(&terms.node_name)?;
        match fleet.spec().find(None, &terms.node_name)? {
            node if is_held && node.is_daemon() => {
                return Err(only_for_ldk("A hold invoice", node));
            }
            _ if is_held => return beside_daemons(self, fleet).await,
            _ => {}
        }
        let wanted = InvoiceTerms {
            sats: terms.amount,
            memo: terms.memo.clone().unwrap_or_default(),
            expiry_seconds: Some(terms.expiry.unwrap_or(USUAL_EXPIRY_SECONDS)),
            hold: None,
        };
        let invoice = driver.create_invoice(&wanted).await?;
        let hash = fleet.decode(&invoice).await?.payment_hash;
        let mut result = self.terms.result(fleet.deployment.id, "invoice", invoice);
        result["paymentHash"] = hash.into();
        Ok(result)
    }
}

#[derive(Deserialize, JsonSchema)]
struct DecodeInvoice {
    /// A BOLT 11 invoice or a BOLT 12 offer, for any chain.
    invoice: Id,
}

impl NetworkTool for DecodeInvoice {
    const ABOUT: About = About {
        name: "decode_invoice",
        toolset: PAYMENTS,
        effect: Effect::Read,
        reach: Reach::NONE,
        idempotent: true,
        description: "Reads an invoice or offer: payee, amount, memo, payment hash and expiry.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let decoded = txn.state.engine.decode(&self.invoice)?;
        let key = decoded.destination.as_deref();
        let daemon = txn.state.spec.daemons().find(|it| key.is_some() && it.pubkey() == key);
        Ok(json!({
            "type": if decoded.is_offer { "offer" } else { "invoice" },
            "chain": decoded.chain,
            "destination": decoded.destination,
            "payee": decoded.payee.as_ref().or(daemon.map(|node| &node.name)),
            "amountMsat": decoded.amount_msat,
            "memo": decoded.memo,
            "paymentHash": decoded.payment_hash,
            "expiresAt": decoded.expires_at,
        }))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        fleet.network.perform(fleet.call, |txn| self.run(txn)).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SettleInvoice {
    /// The payee.
    node_name: Id,
    /// The hold invoice's payment hash.
    payment_hash: Id,
    /// Needed only if the invoice was made for a given hash.
    preimage: Option<Id>,
}

impl NetworkTool for SettleInvoice {
    const ABOUT: About = About {
        name: "settle_invoice",
        toolset: PAYMENTS,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Takes the payment that a hold invoice is holding. Its status stays \
            `pending` while a node on its route is away.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.node_name)?;
        let payment =
            txn.state.engine.settle_invoice(name, &self.payment_hash, self.preimage.as_deref())?;
        let fields = json!({"status": payment.status, "preimage": payment.preimage});
        Ok(success(format!("{name} took {} sats.", payment.amount_msat / 1000), fields))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        end_hold(self, fleet).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CancelInvoice {
    /// The payee.
    node_name: Id,
    /// The hold invoice's payment hash.
    payment_hash: Id,
}

impl NetworkTool for CancelInvoice {
    const ABOUT: About = About {
        name: "cancel_invoice",
        toolset: PAYMENTS,
        effect: Effect::Write,
        reach: Reach::NONE,
        idempotent: true,
        description: "Gives back the payment that a hold invoice is holding, and refuses later ones.",
    };

    fn run(self, txn: &mut NetworkTxn<'_>) -> Result<Value, Failure> {
        let name = txn.state.lightning_node(&self.node_name)?;
        txn.state.engine.cancel_invoice(name, &self.payment_hash)?;
        Ok(success("Cancelled the invoice.", json!({})))
    }

    async fn with_daemons(self, fleet: Fleet) -> Result<Value, ToolError> {
        end_hold(self, fleet).await
    }
}

async fn end_hold(tool: impl NetworkTool, fleet: Fleet) -> Result<Value, ToolError> {
    let result = beside_daemons(tool, fleet.clone()).await?;
    fleet.await_balances().await;
    Ok(result)
}
